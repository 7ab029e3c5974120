// Package check runs the user's own checks of a build: Prometheus queries and HTTP requests.
//
// A tenant chooses the address, and can read the errors. So these hold nothing that a server has sent.
package check

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

const timeout = 5 * time.Second

// Runner runs checks.
type Runner struct {
	// Secrets must not be a cache.
	Secrets client.Reader
	// CheckAllowed says why a host:port may not be dialled, if it may not.
	CheckAllowed func(address string) error
	// Named are the addresses that the installer has allowed. Only one that is among them as it stands may be link-local.
	Named []string
}

// Run makes all checks at once, and returns their results by name.
func (r Runner) Run(ctx context.Context, kubeNamespace string, checks []v1alpha1.Check, buildID string) map[string]plan.CheckResult {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	results := make([]plan.CheckResult, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { results[i] = r.run(ctx, kubeNamespace, check, buildID) })
	}
	running.Wait()
	byName := make(map[string]plan.CheckResult, len(checks))
	for i, check := range checks {
		byName[check.Name] = results[i]
	}
	return byName
}

func (r Runner) run(ctx context.Context, kubeNamespace string, check v1alpha1.Check, buildID string) (result plan.CheckResult) {
	authorization, err := r.authorization(ctx, kubeNamespace, check)
	if err != nil {
		return plan.CheckResult{Err: err}
	}
	via := &transport{Runner: r, authorization: authorization}
	// A redirect could take the credentials elsewhere.
	web := &http.Client{Transport: via, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	switch {
	case check.HTTP != nil:
		result.Status, err = get(ctx, web, fillURL(string(check.HTTP.URL), buildID))
	case check.Prometheus != nil:
		result.Values, err = query(ctx, web, string(check.Prometheus.Address), fillQuery(check.Prometheus.Query, buildID))
	}
	if err != nil {
		result.Err = describe(err, via.status)
	}
	return result
}

func get(ctx context.Context, web *http.Client, url string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return 0, ownError("its URL is not valid")
	}
	response, err := web.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// query leaves out values that are not a number, as a ratio gives with no traffic.
func query(ctx context.Context, web *http.Client, address, text string) (values []float64, err error) {
	server, err := api.NewClient(api.Config{Address: address, Client: web})
	if err != nil {
		return nil, ownError("its address is not valid")
	}
	value, _, err := prometheus.NewAPI(server).Query(ctx, text, time.Time{})
	if err != nil {
		return nil, err
	}
	var samples model.Vector
	switch value := value.(type) {
	case model.Vector:
		samples = value
	case *model.Scalar:
		samples = model.Vector{{Value: value.Value}}
	default:
		return nil, ownError("the query must give a scalar or an instant vector")
	}
	for _, sample := range samples {
		if sample != nil && sample.Histogram == nil && !math.IsNaN(float64(sample.Value)) {
			values = append(values, float64(sample.Value))
		}
	}
	return values, nil
}

// ownError is one whose words are all ours, and so may be shown.
type ownError string

func (e ownError) Error() string { return string(e) }

// describe puts a failure into our own words. status is that of the last reply, or 0.
func describe(err error, status int) error {
	if own, ok := errors.AsType[ownError](err); ok {
		return own
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no reply came within %s", timeout)
	case status == http.StatusBadRequest:
		return errors.New("the server refuses the query with status 400: try it there to see why")
	case status/100 == 2:
		return errors.New("the reply is not that of a Prometheus server, or is over 1 MiB")
	case status != 0:
		return fmt.Errorf("the reply has status %d", status)
	}
	return errors.New("the server cannot be reached: check its address, its certificate and any NetworkPolicy")
}
