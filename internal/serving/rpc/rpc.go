// Package rpc serves TensorFlow Serving's gRPC services, and the Open Inference Protocol's.
package rpc

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/servable"
)

// The services, by their names on the wire.
const (
	predictionService = "tensorflow.serving.PredictionService"
	modelService      = "tensorflow.serving.ModelService"
	openService       = "inference.GRPCInferenceService"
)

const (
	// streamWindow is how much of a message a client may send before it is let in. A window that
	// grew, as it does by default, would let in whole messages that are then refused.
	streamWindow     = 64 << 10
	connectionWindow = 16 << 20
)

// Services answers gRPC calls with a backend's models.
type Services struct {
	Backend  *api.Backend
	NoReload bool // Refuse HandleReloadConfigRequest.
}

// Register adds the services to a server.
func (s *Services) Register(server grpc.ServiceRegistrar) {
	register(server, s, predictionService,
		s.guarded(unary("Predict", s.predict)), s.guarded(unary("Classify", s.classify)), s.guarded(unary("Regress", s.regress)),
		s.guarded(unary("MultiInference", s.multiInference)), unary("GetModelMetadata", s.getModelMetadata))
	register(server, s, modelService,
		unary("GetModelStatus", s.getModelStatus), unary("HandleReloadConfigRequest", s.reloadConfig))
	register(server, s, openService,
		unary("ServerLive", s.serverLive), unary("ServerReady", s.serverReady), unary("ServerMetadata", s.serverMetadata),
		unary("ModelReady", s.modelReady), unary("ModelMetadata", s.modelMetadata), s.guarded(unary("ModelInfer", s.modelInfer)))
}

func register(server grpc.ServiceRegistrar, s *Services, name string, methods ...grpc.MethodDesc) {
	server.RegisterService(&grpc.ServiceDesc{ServiceName: name, HandlerType: (*any)(nil), Methods: methods}, s)
}

// unary is what generated code would hold for one method. That code would carry Skerry's names for the services.
func unary[Request, Response any](name string, answer func(context.Context, *Request) (*Response, error)) grpc.MethodDesc {
	handle := func(ctx context.Context, request any) (any, error) {
		response, err := func() (_ *Response, err error) {
			defer servable.Contain(&err) // Unlike package http, gRPC lets a panic end the process.
			return answer(ctx, request.(*Request))
		}()
		return response, statusOf(err)
	}
	return grpc.MethodDesc{MethodName: name, Handler: func(s any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		raw, request := &emptypb.Empty{}, any(new(Request)).(proto.Message) // An Empty keeps every field encoded.
		limits := &s.(*Services).Backend.Limits
		if err := receive(ctx, decode, raw, limits.MessageTime); err != nil {
			return nil, err
		}
		if err := unmarshal(raw.ProtoReflect().GetUnknown(), request, limits.Tensors); err != nil {
			return nil, statusOf(err)
		}
		if intercept == nil {
			return handle(ctx, request)
		}
		method, _ := grpc.Method(ctx)
		return intercept(ctx, request, &grpc.UnaryServerInfo{Server: s, FullMethod: method}, handle)
	}}
}

// receive ends a call whose message does not come, which would keep its place in the queues for as long as its connection lasts.
func receive(ctx context.Context, decode func(any) error, into any, patience time.Duration) error {
	// Only the stream itself can interrupt a read.
	if stream, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ WriteStatus(*status.Status) error }); ok {
		defer time.AfterFunc(patience, func() {
			_ = stream.WriteStatus(status.Newf(codes.DeadlineExceeded, "the request's message did not arrive within %v", patience)) // The client may have gone.
		}).Stop()
	}
	return decode(into)
}

func statusOf(err error) error {
	return status.Error(codes.Code(servable.CodeOf(err)), api.Message(err))
}

// Options returns the server options that bound what a client can send.
func (s *Services) Options() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(int(s.Backend.Limits.Body)),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
	}
}

// guarded makes a method that runs a model refuse a call under overload, before its message is read.
func (s *Services) guarded(method grpc.MethodDesc) grpc.MethodDesc {
	unguarded := method.Handler
	method.Handler = func(service any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		return unguarded(service, ctx, func(raw any) error {
			if err := s.Backend.Expect(ctx); err != nil {
				return statusOf(err)
			}
			err := decode(raw)
			s.Backend.Arrived(int64(proto.Size(raw.(proto.Message))))
			return err
		}, intercept)
	}
	return method
}

// infer lets work answer a message that has been read.
func (s *Services) infer(ctx context.Context, method string, spec manager.Spec, request proto.Message, work func(*api.Call) error) error {
	return s.Backend.Infer(ctx, api.Method{API: method, Entrypoint: "GRPC", Runtime: method}, spec, func(c *api.Call) error {
		if err := c.Hold(int64(proto.Size(request))); err != nil {
			return err
		}
		return work(c)
	})
}
