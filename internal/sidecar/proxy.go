package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
)

// unaryMethods maps the path of each unary RPC that is known to the field that holds its namespace, or to 0.
func unaryMethods() map[string]protowire.Number {
	methods := map[string]protowire.Number{}
	for _, service := range []protoreflect.ServiceDescriptor{
		workflowservice.File_temporal_api_workflowservice_v1_service_proto.Services().Get(0),
		operatorservice.File_temporal_api_operatorservice_v1_service_proto.Services().Get(0),
	} {
		for i := range service.Methods().Len() {
			method := service.Methods().Get(i)
			if method.IsStreamingClient() || method.IsStreamingServer() {
				continue
			}
			path := fmt.Sprintf("/%s/%s", service.FullName(), method.Name())
			methods[path] = 0
			if field := method.Input().Fields().ByName("namespace"); field != nil {
				methods[path] = field.Number()
			}
		}
	}
	return methods
}

// call is a unary call of the worker's.
type call struct {
	conn   *ledger.Conn
	method string
	header http.Header
	body   frame
	// request is the message in body. It is nil if the sidecar has no need to read it.
	request message
}

// serveWorker handles a request on the loopback port.
func (s *Sidecar) serveWorker(w http.ResponseWriter, r *http.Request) {
	namespaceField, unary := s.unary[r.URL.Path]
	switch {
	case r.Method == http.MethodPost && r.URL.Path == drainPath:
		s.serveDrain(w, r)
	case r.Method != http.MethodPost || r.ProtoMajor != 2 || !strings.HasPrefix(r.Header.Get("Content-Type"), grpcContentType):
		http.Error(w, "This port takes gRPC calls for Temporal, with no TLS.", http.StatusUnsupportedMediaType)
	case unary:
		s.passUnary(r, namespaceField).writeTo(w)
	default:
		s.passStream(w, r)
	}
}

func (s *Sidecar) passUnary(r *http.Request, namespaceField protowire.Number) reply {
	c := &call{conn: connOf(r.Context()), method: r.URL.Path, header: r.Header.Clone()}
	watch := s.watchers[c.method]
	needsNamespace := namespaceField != 0 && s.upstream.needsNamespace(c.header)
	var err error
	if c.body, err = readFrame(r.Body); err == nil && (watch != nil || needsNamespace) {
		c.request, err = c.body.open()
	}
	if errors.Is(err, errTooLarge) {
		return errorReply(codes.ResourceExhausted, err)
	} else if err != nil {
		return errorReply(codes.Internal, fmt.Errorf("read the request: %w", err))
	}
	if namespace := c.request.text(namespaceField); needsNamespace && namespace != "" {
		c.header.Set(namespaceHeader, namespace)
	}
	if watch != nil {
		return watch(r.Context(), c)
	}
	return s.forward(r.Context(), c)
}

func (s *Sidecar) forward(ctx context.Context, c *call) reply {
	return s.upstream.exchange(ctx, c.method, c.header, c.body)
}

// passStream passes a call that may be of any shape, as its parts arrive.
func (s *Sidecar) passStream(w http.ResponseWriter, r *http.Request) {
	response, err := s.upstream.send(r.Context(), r.URL.Path, r.Header.Clone(), r.Body)
	if err != nil {
		s.upstream.unreachable(err).writeTo(w)
		return
	}
	defer func() { _ = response.Body.Close() }()
	writeHeader(w, response.StatusCode, response.Header)
	if response.Header.Get(statusHeader) != "" {
		return // Such a header must end the stream, which it does only if it is not flushed.
	}
	out := flusher{w}
	_, _ = out.Write(nil)
	if _, err := io.Copy(out, response.Body); err != nil {
		writeTrailer(w, statusFields(codes.Unavailable, fmt.Errorf("read from Temporal at %s: %w", s.upstream.address, err)))
		return
	}
	writeTrailer(w, response.Trailer)
}

type flusher struct{ http.ResponseWriter }

func (f flusher) Write(part []byte) (int, error) {
	n, err := f.ResponseWriter.Write(part)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.ResponseWriter).Flush()
}

func (r reply) writeTo(w http.ResponseWriter) {
	writeHeader(w, r.httpStatus, r.header)
	_, _ = w.Write(r.body) // It fails only if the worker has gone.
	writeTrailer(w, r.trailer)
}

func writeHeader(w http.ResponseWriter, httpStatus int, header http.Header) {
	// Nil keeps net/http from adding its own.
	w.Header()["Date"], w.Header()["Content-Length"] = nil, nil
	maps.Copy(w.Header(), header)
	w.WriteHeader(httpStatus)
}

func writeTrailer(w http.ResponseWriter, trailer http.Header) {
	for name, values := range trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
}
