package sidecar

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	namespaceHeader = "Temporal-Namespace"
	timeoutHeader   = "Grpc-Timeout"
	statusHeader    = "Grpc-Status"
	messageHeader   = "Grpc-Message"
	grpcContentType = "application/grpc"

	connectTimeout = 10 * time.Second
	// ownCallTimeout bounds a call that the sidecar makes for itself.
	ownCallTimeout = 3 * time.Second
)

// upstream is the way to Temporal. It speaks HTTP/2 and not gRPC, so that messages stay compressed as they came.
type upstream struct {
	address     string
	credentials Credentials
	// namespace is for calls that name none.
	namespace string
	current   atomic.Pointer[link]
}

// link is one state of the credentials, with the connections that were made with it.
type link struct {
	secrets
	transport *http.Transport
}

// reload reads the credentials. After an error the last good ones stay in use.
func (u *upstream) reload() (changed bool, err error) {
	read, err := u.credentials.read()
	old := u.current.Load()
	if err != nil || old != nil && old.secrets == read {
		return false, err
	}
	if old != nil && old.certificates == read.certificates {
		u.current.Store(&link{read, old.transport})
		return true, nil
	}
	transport, err := u.newTransport(read.certificates)
	if err != nil {
		return false, err
	}
	u.current.Store(&link{read, transport})
	if old != nil {
		old.transport.CloseIdleConnections() // The others finish their calls, and then time out.
	}
	return true, nil
}

func (u *upstream) newTransport(certs certificates) (_ *http.Transport, err error) {
	transport := &http.Transport{
		Protocols:           new(http.Protocols),
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
		// These are the SDKs' own settings.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 15 * time.Second},
	}
	if !u.credentials.useTLS() {
		transport.Protocols.SetUnencryptedHTTP2(true)
		return transport, nil
	}
	transport.Protocols.SetHTTP2(true)
	transport.Proxy = http.ProxyFromEnvironment
	transport.TLSClientConfig, err = certs.tlsConfig(u.credentials.ServerName)
	return transport, err
}

// needsNamespace reports whether a call lacks the header by which Temporal Cloud routes calls that have an API key.
func (u *upstream) needsNamespace(header http.Header) bool {
	return u.credentials.APIKeyFile != "" && header.Get(namespaceHeader) == ""
}

// send takes over the header, and adds the credentials to it.
func (u *upstream) send(ctx context.Context, method string, header http.Header, body io.Reader) (*http.Response, error) {
	target := url.URL{Scheme: "http", Host: u.address, Path: method}
	if u.credentials.useTLS() {
		target.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), body)
	if err != nil {
		return nil, err
	}
	link := u.current.Load()
	if link.apiKey != "" {
		header.Set("Authorization", "Bearer "+link.apiKey)
	}
	if u.needsNamespace(header) && u.namespace != "" {
		header.Set(namespaceHeader, u.namespace)
	}
	request.Header, request.Host = header, cmp.Or(u.credentials.ServerName, u.address)
	return link.transport.RoundTrip(request)
}

// reply is the whole answer to a unary call.
type reply struct {
	httpStatus      int
	header, trailer http.Header
	body            frame
}

// exchange makes a unary call. A failure to reach the server becomes a reply too.
func (u *upstream) exchange(ctx context.Context, method string, header http.Header, body frame) reply {
	response, err := u.send(ctx, method, header, bytes.NewReader(body))
	if err != nil {
		return u.unreachable(err)
	}
	defer func() { _ = response.Body.Close() }()
	r := reply{httpStatus: response.StatusCode, header: response.Header}
	if response.StatusCode != http.StatusOK {
		// A load balancer's page is of no use to a gRPC client, which goes by the status.
		r.header.Del("Content-Length")
		return r
	}
	if r.body, err = readFrame(response.Body); err != nil {
		return u.unreachable(err)
	}
	r.trailer = response.Trailer
	return r
}

func (u *upstream) unreachable(err error) reply {
	return errorReply(codes.Unavailable, fmt.Errorf("call Temporal at %s: %w", u.address, err))
}

func errorReply(code codes.Code, err error) reply {
	header := statusFields(code, err)
	header.Set("Content-Type", grpcContentType)
	return reply{httpStatus: http.StatusOK, header: header}
}

func statusFields(code codes.Code, err error) http.Header {
	return http.Header{statusHeader: {strconv.Itoa(int(code))}, messageHeader: {url.PathEscape("neaptide sidecar: " + err.Error())}}
}

// emptyReply is what the server answers to a poll when there is no task.
func emptyReply() reply {
	return reply{
		httpStatus: http.StatusOK, header: http.Header{"Content-Type": {grpcContentType}},
		body: frameOf(nil), trailer: http.Header{statusHeader: {"0"}},
	}
}

// field looks in the header too, where an answer with no message has its trailers.
func (r reply) field(name string) string { return cmp.Or(r.trailer.Get(name), r.header.Get(name)) }

func (r reply) code() codes.Code {
	code, err := strconv.ParseUint(r.field(statusHeader), 10, 32)
	if err != nil {
		return codes.Unknown
	}
	return codes.Code(code)
}

// invoke makes a call of the sidecar's own to the workflow service.
func (u *upstream) invoke(ctx context.Context, method, namespace string, request, response proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, ownCallTimeout)
	defer cancel()
	encoded, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {grpcContentType}, "Te": {"trailers"}, namespaceHeader: {namespace}, timeoutHeader: {formatTimeout(ownCallTimeout)}}
	r := u.exchange(ctx, method, header, frameOf(encoded))
	if r.code() != codes.OK {
		text, _ := url.PathUnescape(r.field(messageHeader))
		return status.Error(r.code(), cmp.Or(text, http.StatusText(r.httpStatus)))
	}
	if encoded, err = r.body.open(); err != nil {
		return err
	}
	return proto.Unmarshal(encoded, response)
}

func formatTimeout(timeout time.Duration) string {
	return strconv.FormatInt(timeout.Milliseconds(), 10) + "m"
}

var timeoutUnits = map[byte]time.Duration{'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond}

// timeoutOf returns longestDuration for a call that has no deadline.
func timeoutOf(header http.Header) time.Duration {
	text := header.Get(timeoutHeader)
	if text == "" {
		return longestDuration
	}
	unit := timeoutUnits[text[len(text)-1]]
	count, err := strconv.ParseInt(text[:len(text)-1], 10, 64)
	if err != nil || unit == 0 || count > int64(longestDuration/unit) {
		return longestDuration
	}
	return time.Duration(count) * unit
}
