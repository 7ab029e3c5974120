package check

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func runner() Runner {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "login"},
		Data:       map[string][]byte{"token": []byte("t0ken\n"), "username": []byte("me"), "password": []byte("pw")},
	}
	return Runner{Secrets: fake.NewFakeClient(secret), CheckAllowed: func(string) error { return nil }}
}

func serve(t *testing.T, handler http.HandlerFunc) v1alpha1.URL {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return v1alpha1.URL(server.URL)
}

func (r Runner) one(t *testing.T, check v1alpha1.Check) plan.CheckResult {
	return r.Run(t.Context(), "shop", []v1alpha1.Check{check}, "v2 &/?")[check.Name]
}

func TestHTTPCheckSendsItsCredentialsAndTheBuildIDAsText(t *testing.T) {
	var got atomic.Pointer[http.Request]
	check := v1alpha1.Check{HTTP: &v1alpha1.HTTPCheck{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		got.Store(r)
		w.WriteHeader(http.StatusConflict)
	}) + "/{{buildID}}?build={{ buildID }}"}}
	check.BearerTokenSecretRef = &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: "login"}, Key: "token"}
	require.Equal(t, plan.CheckResult{Status: http.StatusConflict}, runner().one(t, check))
	require.Equal(t, "/v2%20%26%2F%3F?build=v2%20%26%2F%3F", got.Load().RequestURI)
	require.Equal(t, "Bearer t0ken", got.Load().Header.Get("Authorization"))

	check.BearerTokenSecretRef.Key = "tokne"
	require.ErrorContains(t, runner().one(t, check).Err, `no key "tokne"`)

	check.BearerTokenSecretRef, check.BasicAuthSecretRef = nil, &v1alpha1.SecretRef{Name: "login"}
	require.NoError(t, runner().one(t, check).Err)
	user, password, _ := got.Load().BasicAuth()
	require.Equal(t, "me:pw", user+":"+password)
}

func TestCheckReachesNoAddressButItsOwnAllowedOne(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("it was reached") })
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, string(other), http.StatusFound) })
	require.Equal(t, http.StatusFound, runner().one(t, v1alpha1.Check{HTTP: &v1alpha1.HTTPCheck{URL: redirect}}).Status)

	strict := runner()
	strict.CheckAllowed = func(address string) error { return errors.New(address + " is not allowed") }
	require.ErrorContains(t, strict.one(t, v1alpha1.Check{HTTP: &v1alpha1.HTTPCheck{URL: other}}).Err, "is not allowed")
	require.ErrorContains(t, strict.one(t, v1alpha1.Check{Prometheus: &v1alpha1.PrometheusCheck{Address: other}}).Err, "is not allowed")
}

// This dials nothing.
func TestLinkLocalAddressNeedsToBeNamed(t *testing.T) {
	for _, resolved := range []string{"169.254.0.9:80", "[fe80::9%eth0]:80", "[::ffff:169.254.0.9]:80", "[fd00:ec2::9]:80"} {
		require.ErrorContains(t, Runner{Named: []string{"*:80"}}.refuseLinkLocal("name:80", resolved), "link-local")
		require.NoError(t, Runner{Named: []string{"name:80"}}.refuseLinkLocal("name:80", resolved))
	}
	require.NoError(t, Runner{}.refuseLinkLocal("name:80", "10.0.0.9:80"))
}

func TestPrometheusCheckGivesValuesAndNeverABody(t *testing.T) {
	result := func(kind, values string) string {
		return fmt.Sprintf(`{"status":"success","data":{"resultType":%q,"result":%s}}`, kind, values)
	}
	for name, c := range map[string]struct {
		status int
		body   string
		values []float64
		err    string
	}{
		"a vector":       {200, result("vector", `[{"value":[1,"0.5"]},{"value":[1,"NaN"]},null]`), []float64{0.5}, ""},
		"a scalar":       {200, result("scalar", `[1,"2"]`), []float64{2}, ""},
		"a range":        {200, result("matrix", `[]`), nil, "instant vector"},
		"a bad query":    {400, `{"status":"error","errorType":"s3cret","error":"s3cret"}`, nil, "status 400"},
		"another server": {200, "s3cret", nil, "not that of a Prometheus"},
		"another type":   {200, result("s3cret", `[]`), nil, "not that of a Prometheus"},
		"a fault":        {500, "s3cret", nil, "status 500"},
		"a flood":        {200, result("vector", `[]`) + strings.Repeat(" ", maxReply), nil, "over 1 MiB"},
	} {
		got := runner().one(t, v1alpha1.Check{Prometheus: &v1alpha1.PrometheusCheck{Query: "up", Address: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})}})
		require.Equal(t, c.values, got.Values, name)
		if c.err == "" {
			require.NoError(t, got.Err, name)
		} else {
			require.ErrorContains(t, got.Err, c.err, name)
			require.NotContains(t, got.Err.Error(), "s3cret", name)
		}
	}
}

func TestBuildIDStaysTextInAQuery(t *testing.T) {
	const buildID = "a.b\"}|'`"
	for query, want := range map[string]string{
		`up{b={{buildID}}}`:         `up{b="a.b\"}|'` + "`" + `"}`,
		`up{b="{{buildID}}"}`:       `up{b="a.b\x22}|\x27` + "`" + `"}`,
		`up{b='x-{{buildID}}'}`:     `up{b='x-a.b\x22}|\x27` + "`" + `'}`,
		"up{b=`x-{{buildID}}`}":     `up{b="x-a.b\"}|'` + "`" + `"}`,
		`up{b=~"{{buildID}}.*"}`:    `up{b=~"a\\.b\x22\\}\\|\x27` + "`" + `.*"}`,
		"up{a=\"'\"} # it's unused": "up{a=\"'\"} # it's unused",
	} {
		require.Equal(t, want, fillQuery(query, buildID))
	}
}
