// Package frontend is Neaptide's only client of Temporal. It holds connections,
// spends the call budget, and gives errors their kinds.
//
// It uses Temporal's API without the SDK's client, whose own retries would
// spend calls that the budget cannot see.
package frontend

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/neaptide-dev/neaptide/internal/fair"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
)

const (
	// DefaultMaxEndpoints is the default of Options.MaxEndpoints.
	DefaultMaxEndpoints = 1000
	// idleLife is how long an unused connection or budget is kept.
	idleLife = 5 * time.Minute
)

// Endpoint is an address, with all that is needed to be let in.
type Endpoint struct {
	Address string
	TLS     bool
	// The fields below need TLS. Certificates and keys are in PEM.
	ServerName            string
	CA                    []byte
	ClientCert, ClientKey []byte
	APIKey                string

	// KubeNamespace is charged for the connection if it is the first to ask. Others then share it.
	KubeNamespace string
}

// Options configure a Pool.
type Options struct {
	// Limits apply to each Temporal namespace.
	Limits budget.Limits
	// Allowed holds patterns such as *.tmprl.cloud:7233. None means that every address is allowed.
	Allowed []string
	// MaxEndpoints is shared among Kubernetes namespaces by the rule of fair.Quota.
	MaxEndpoints int
	// OnCall, if set, hears of each call: "" for a success, or the kind of its failure.
	OnCall func(method string, class budget.Class, failure temporal.Kind)
}

// Pool shares connections and budgets among all users in the process.
type Pool struct {
	options Options
	places  *fair.Quota

	mu      sync.Mutex // guards the fields below, and every usedAt
	conns   map[[sha256.Size]byte]*conn
	budgets map[budgetKey]*sharedBudget
	sweptAt time.Time
}

type conn struct {
	endpoint Endpoint
	tls      *tls.Config
	grpc     *grpc.ClientConn
	usedAt   time.Time

	version versionCache
}

type budgetKey struct{ address, namespace string }

type sharedBudget struct {
	*budget.Budget
	usedAt time.Time
}

// NewPool returns an empty pool.
func NewPool(options Options) *Pool {
	return &Pool{
		options: options, places: fair.NewQuota(cmp.Or(options.MaxEndpoints, DefaultMaxEndpoints)),
		conns: map[[sha256.Size]byte]*conn{}, budgets: map[budgetKey]*sharedBudget{},
	}
}

// CheckAllowed returns an error unless the allow-list admits the address.
func (p *Pool) CheckAllowed(address string) error {
	if len(p.options.Allowed) == 0 || slices.ContainsFunc(p.options.Allowed, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(address))
		return matched || pattern == address
	}) {
		return nil
	}
	return temporal.Errorf(temporal.NotAllowed, "%s is not among Neaptide's --allowed-endpoints: use one of those, or have it added", address)
}

// Client returns a client for one round of calls. It does no I/O. Changed
// credentials get a connection of their own, and the old one is dropped once idle.
func (p *Pool) Client(endpoint Endpoint, namespace string) (*Client, error) {
	if err := p.CheckAllowed(endpoint.Address); err != nil {
		return nil, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %t %q %q %q %q %q",
		endpoint.Address, endpoint.TLS, endpoint.ServerName, endpoint.CA, endpoint.ClientCert, endpoint.ClientKey, endpoint.APIKey))
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropIdle(now)
	c := p.conns[key]
	if c == nil {
		owner := endpoint.KubeNamespace
		if !p.places.Take(owner, 1) {
			return nil, temporal.Errorf(temporal.TooManyEndpoints,
				"namespace %q has %d of the %d connections to Temporal that --max-endpoints allows, and the rest is taken or kept for other namespaces",
				owner, p.places.Held(owner), p.places.Limit())
		}
		var err error
		if c, err = dial(endpoint); err != nil {
			p.places.Release(owner, 1)
			return nil, err
		}
		p.conns[key] = c
	}
	b := p.budgets[budgetKey{endpoint.Address, namespace}]
	if b == nil {
		b = &sharedBudget{Budget: budget.New(p.options.Limits)}
		p.budgets[budgetKey{endpoint.Address, namespace}] = b
	}
	c.usedAt, b.usedAt = now, now
	client := &Client{conn: c, namespace: namespace, budget: b.Budget, onCall: p.options.OnCall}
	client.api = workflowservice.NewWorkflowServiceClient(invoker{c.grpc, client})
	return client, nil
}

// DropIdle closes the connections that have not been used for some minutes.
func (p *Pool) DropIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropIdle(time.Now())
}

func (p *Pool) dropIdle(now time.Time) {
	if now.Sub(p.sweptAt) < idleLife/10 {
		return
	}
	p.sweptAt = now
	maps.DeleteFunc(p.budgets, func(_ budgetKey, b *sharedBudget) bool { return now.Sub(b.usedAt) > idleLife })
	for key, c := range p.conns {
		if now.Sub(c.usedAt) > idleLife {
			p.drop(key)
		}
	}
}

// Close closes every connection.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.conns {
		p.drop(key)
	}
}

func (p *Pool) drop(key [sha256.Size]byte) {
	c := p.conns[key]
	_ = c.grpc.Close() // It fails only if it is closed already.
	p.places.Release(c.endpoint.KubeNamespace, 1)
	delete(p.conns, key)
}

func dial(endpoint Endpoint) (*conn, error) {
	c := &conn{endpoint: endpoint}
	transport := insecure.NewCredentials()
	if endpoint.TLS {
		var err error
		if c.tls, err = endpoint.tlsConfig(); err != nil {
			return nil, err
		}
		transport = credentials.NewTLS(c.tls)
	} else if endpoint.APIKey != "" {
		return nil, temporal.Errorf(temporal.CredentialsUnavailable, "an API key is sent only over TLS")
	}
	// gRPC's own delay grows to two minutes, for which every version would stay blind after an outage.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 200*time.Millisecond, 2*time.Second
	var err error
	// With the scheme fixed, no address can name a Unix socket.
	c.grpc, err = grpc.NewClient("dns:///"+endpoint.Address,
		grpc.WithTransportCredentials(transport),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: readTimeout}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 15 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)),
		// Most calls are small, and gRPC's own 32 KiB each way would add up over a thousand connections.
		grpc.WithReadBufferSize(4<<10), grpc.WithWriteBufferSize(4<<10),
		grpc.WithUserAgent("neaptide"),
	)
	if err != nil {
		return nil, temporal.Errorf(temporal.Unreachable, "cannot use address %q: %v", endpoint.Address, err)
	}
	return c, nil
}

func (e Endpoint) tlsConfig() (*tls.Config, error) {
	host, _, _ := net.SplitHostPort(e.Address)
	config, err := temporal.TLSConfig(cmp.Or(e.ServerName, host), temporal.PEM{Name: "ca.crt", Content: e.CA},
		temporal.PEM{Name: "tls.crt", Content: e.ClientCert}, temporal.PEM{Name: "tls.key", Content: e.ClientKey})
	if err != nil {
		return nil, temporal.Errorf(temporal.CredentialsUnavailable, "%v", err)
	}
	return config, nil
}
