package check

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const maxReply = 1 << 20

// transport makes the requests of one check.
type transport struct {
	Runner
	authorization string
	// status is that of the last reply.
	status int
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request = request.Clone(request.Context()); t.authorization != "" {
		request.Header.Set("Authorization", t.authorization)
	}
	response, err := (&http.Transport{DialContext: t.dial, DisableKeepAlives: true, MaxResponseHeaderBytes: maxReply}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	t.status, response.Body = response.StatusCode, http.MaxBytesReader(nil, response.Body, maxReply)
	return response, nil
}

// dial looks at the IP address that a name has resolved to, so that no name can stand in for a link-local one.
func (t *transport) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := t.CheckAllowed(address); err != nil {
		return nil, ownError(err.Error())
	}
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error { return t.refuseLinkLocal(address, resolved) }}
	return dialer.DialContext(ctx, network, address)
}

// awsMetadata is where that service is under IPv6. It is the only one outside the link-local ranges.
var awsMetadata = netip.MustParsePrefix("fd00:ec2::/64")

func (r Runner) refuseLinkLocal(address, resolved string) error {
	target, err := netip.ParseAddrPort(resolved)
	if ip := target.Addr().Unmap(); err == nil && ((!ip.IsLinkLocalUnicast() && !awsMetadata.Contains(ip)) || slices.Contains(r.Named, address)) {
		return nil
	}
	return ownError(address + " is link-local, and is not named in Neaptide's --allowed-endpoints")
}

// authorization returns the header's value, which is empty for a check without credentials.
func (r Runner) authorization(ctx context.Context, kubeNamespace string, check v1alpha1.Check) (string, error) {
	if ref := check.BearerTokenSecretRef; ref != nil {
		token, err := r.readSecret(ctx, kubeNamespace, ref.Name, ref.Key)
		return "Bearer " + token, err
	}
	if ref := check.BasicAuthSecretRef; ref != nil {
		pair, err := r.readSecret(ctx, kubeNamespace, ref.Name, corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)), err
	}
	return "", nil
}

// readSecret returns the values of some keys, with colons between them.
func (r Runner) readSecret(ctx context.Context, kubeNamespace, name string, keys ...string) (string, error) {
	var secret corev1.Secret
	if err := r.Secrets.Get(ctx, client.ObjectKey{Namespace: kubeNamespace, Name: name}, &secret); err != nil {
		return "", fmt.Errorf("read Secret %s: %w", name, err)
	}
	values := make([]string, len(keys))
	for i, key := range keys {
		if values[i] = strings.TrimSpace(string(secret.Data[key])); values[i] == "" {
			return "", fmt.Errorf("the Secret %s has no key %q", name, key)
		}
	}
	return strings.Join(values, ":"), nil
}
