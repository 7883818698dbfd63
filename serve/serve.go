// Package serve answers requests for models within your own HTTP and gRPC servers. It speaks
// TensorFlow Serving's protocols and the Open Inference Protocol, as the command "skerry serve" does.
//
//	models, err := serve.New(ctx, serve.Model("ranker", "/models/ranker"))
//	if err != nil { ... }
//	defer models.Shutdown(context.Background())
//
//	mux.Handle("/", models)
//
//	rpc := grpc.NewServer(models.GRPCOptions()...)
//	models.RegisterGRPC(rpc)
//
// Listening, TLS and the time allowed for headers are your servers' to set.
package serve

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"google.golang.org/grpc"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/serving/admission"
	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/metrics"
	"github.com/skerry-ml/skerry/internal/serving/rest"
	"github.com/skerry-ml/skerry/internal/serving/rpc"
	"github.com/skerry-ml/skerry/internal/serving/servable"
)

// A Server holds models, and swaps in their new versions as those appear. It is safe for concurrent use.
type Server struct {
	backend  *api.Backend
	handler  http.Handler
	services *rpc.Services
}

// New returns once the highest version of each model is loaded and warm, and fails if one has none
// that loads. The context bounds only that wait.
func New(ctx context.Context, options ...Option) (*Server, error) {
	s := settings{timeout: 30 * time.Second, load: servable.Options{WarmUps: 1}}
	s.backend.Models = manager.Options{Poll: time.Second, Settle: time.Second, Retries: 5, RetryInterval: time.Minute}
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	if len(s.models) == 0 {
		s.refuse("there is nothing to serve: give New a Model or a ModelFS")
	}
	if s.load.Engine.MaxMemory < 0 {
		s.refuse("the memory limit must be positive, or 0 for the default, but is %d", s.load.Engine.MaxMemory)
	}
	if s.err != nil {
		return nil, s.err
	}
	backend := s.newBackend()
	err := backend.Models.Configure(s.models)
	if err == nil {
		err = awaitModels(ctx, backend, s.models)
	}
	if err != nil {
		return nil, errors.Join(err, backend.Models.Close())
	}
	handler := rest.New(backend, rest.Options{Timeout: s.timeout, MetricsPath: metrics.DefaultPath})
	return &Server{backend, handler, &rpc.Services{Backend: backend, NoReload: true}}, nil
}

func (s *settings) newBackend() *api.Backend {
	s.load.Engine.Budget = memory.NewBudget(s.load.Engine.MaxMemory)
	s.backend.Models.FollowLinks = s.load.Engine.Files.FollowLinks
	s.backend.Models.Checks = []admission.Check{admission.Memory(s.load.Engine.Budget)}
	s.backend.Models.Open = func(ctx context.Context, source manager.Source) (servable.Servable, error) {
		return servable.Load(ctx, source.Dir, s.load)
	}
	return api.New(s.backend)
}

// awaitModels forgives a broken version if an earlier one has taken its place.
func awaitModels(ctx context.Context, backend *api.Backend, models []manager.Model) error {
	failure := backend.Models.Wait(ctx)
	for _, model := range models {
		if _, _, err := backend.Describe(manager.Spec{Name: model.Name}); err != nil {
			return cmp.Or(failure, fault.Invalid("%w", err))
		}
	}
	return nil
}

// ServeHTTP answers the paths under /v1 and /v2, and shows metrics at /monitoring/prometheus/metrics.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// GRPCOptions returns the options with which a gRPC server takes messages up to [MaxBody], and
// receives only the start of those that it refuses under overload. They hold for all of that server's services.
func (s *Server) GRPCOptions() []grpc.ServerOption { return s.services.Options() }

// RegisterGRPC adds TensorFlow Serving's PredictionService and ModelService, and the Open Inference
// Protocol's service. Their calls pass through the server's interceptors. Clients cannot reload the models.
func (s *Server) RegisterGRPC(server grpc.ServiceRegistrar) { s.services.Register(server) }

// Drain makes the readiness checks fail from now on, so that load balancers look elsewhere. Requests are still answered.
func (s *Server) Drain() { s.backend.Drain() }

// Shutdown refuses new requests, waits for those under way, and frees the models. If ctx ends first it
// returns that error, and each model is still freed after its last request.
func (s *Server) Shutdown(ctx context.Context) error { return s.backend.Shutdown(ctx) }
