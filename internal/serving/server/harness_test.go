package server

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
)

const (
	prediction = "/tensorflow.serving.PredictionService/"
	management = "/tensorflow.serving.ModelService/"
	open       = "/inference.GRPCInferenceService/"
)

var must = servingtest.Check

// An echo gives its inputs back. Its name lists them, as in "x=float32+text_bytes=string", or is the dtype of "x".
type echo struct {
	info servable.Info
	hook func(context.Context) error
}

func newEcho(name string, hook func(context.Context) error) *echo {
	var ports servable.Ports
	for port := range strings.SplitSeq(name, "+") {
		key, dtypeName, named := strings.Cut(port, "=")
		if !named {
			key, dtypeName = "x", port
		}
		dtype, _ := ir.ParseDType(dtypeName)
		ports = append(ports, servable.Port{Name: key, DType: dtype, Unranked: true})
	}
	return &echo{servable.Info{Signatures: []servable.Signature{{Name: servable.DefaultSignature, Inputs: ports, Outputs: ports}}}, hook}
}

func (e *echo) Info() *servable.Info { return &e.info }
func (e *echo) Close() error         { return nil }

func (e *echo) Run(ctx context.Context, _ string, inputs servable.Tensors) (servable.Tensors, error) {
	if e.hook != nil {
		return inputs, e.hook(ctx)
	}
	return inputs, nil
}

// A running is a server on loopback, with its clients.
type running struct {
	*Server
	t        *testing.T
	rest     string
	rpc      string
	client   *http.Client
	conn     *grpc.ClientConn
	stop     context.CancelFunc
	finished func() error
}

// startEchoes serves version 1 of an echo for each name. Each run calls hook, if that is not nil.
func startEchoes(t *testing.T, config Config, hook func(context.Context) error, names ...string) *running {
	config.Models.Open = func(_ context.Context, source manager.Source) (servable.Servable, error) {
		return newEcho(source.Name, hook), nil
	}
	var models []manager.Model
	for _, name := range names {
		files := fstest.MapFS{"1/saved_model.pb": {Data: []byte("unread")}}
		models = append(models, manager.Model{Name: name, BasePath: name, Files: files, Labels: map[string]int64{"stable": 1}})
	}
	return start(t, config, models)
}

func start(t *testing.T, config Config, models []manager.Model) *running {
	config.Models.CacheDir = t.TempDir()
	s := &running{Server: New(config), t: t, client: &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}}
	must(t, s.Models.Configure(models))
	must(t, s.Models.Wait(t.Context()))
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		return listener
	}
	rest, rpc, done := listen(), listen(), make(chan error, 1)
	ctx, stop := context.WithCancel(context.Background())
	go func() { done <- s.Serve(ctx, []net.Listener{rpc}, rest) }()
	s.rest, s.rpc, s.stop, s.finished = "http://"+rest.Addr().String(), rpc.Addr().String(), stop, sync.OnceValue(func() error { return <-done })
	var err error
	s.conn, err = grpc.NewClient("passthrough:///"+s.rpc, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		s.conn.Close()
		stop()
		must(t, s.finished())
		must(t, s.Close())
	})
	return s
}

// send makes a request such as "POST /v1/models/m:predict". Headers are keys and values in turn.
func (s *running) send(request string, body io.Reader, headers ...string) (status int, answer string, header http.Header) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, s.rest+path, body)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.client.Do(r)
	if err != nil {
		s.t.Errorf("%s: %v", request, err)
		return 0, "", nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text), response.Header
}

// An exchange is a request, and its answer's status and JSON. For a failure, want is a part of the error.
type exchange struct {
	request, body string
	status        int
	want          string
}

func (s *running) check(exchanges ...exchange) {
	s.t.Helper()
	for _, e := range exchanges {
		status, answer, _ := s.send(e.request, strings.NewReader(e.body))
		var failure struct{ Error string }
		_ = json.Unmarshal([]byte(answer), &failure)
		matches := answer == e.want || sameJSON(answer, e.want) || failure.Error != "" && strings.Contains(failure.Error, e.want)
		if status != e.status || !matches {
			s.t.Errorf("%s %.200s\n got %d %s\nwant %d %s", e.request, e.body, status, answer, e.status, e.want)
		}
	}
}

// sameJSON ignores spaces and the order of keys, but tells 3 from 3.0.
func sameJSON(a, b string) bool {
	parse := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return value
	}
	return parse(a) != nil && reflect.DeepEqual(parse(a), parse(b))
}

// A message is a pointer to a generated struct.
type message[T any] interface {
	*T
	proto.Message
}

func parse[T any, P message[T]](t *testing.T, text string) P {
	t.Helper()
	m := P(new(T))
	must(t, prototext.Unmarshal([]byte(text), m))
	return m
}

// call sends a message in the text format. For a failure, want is a part of the error.
func call[Request, Response any, P message[Request], Q message[Response]](s *running, method, request string, code codes.Code, want string) {
	s.t.Helper()
	got := Q(new(Response))
	err := s.conn.Invoke(s.t.Context(), method, parse[Request, P](s.t, request), got)
	if status.Code(err) != code || err != nil && !strings.Contains(err.Error(), want) || err == nil && !proto.Equal(got, parse[Response, Q](s.t, want)) {
		s.t.Errorf("%s %s\n got %v %v\nwant %v %s", method, request, got, err, code, want)
	}
}
