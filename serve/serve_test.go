package serve_test

import (
	"context"
	"errors"
	"go/build"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
	"github.com/skerry-ml/skerry/serve"
	"github.com/skerry-ml/skerry/tensor"
)

var must = servingtest.Check

// rankerFS holds the ranker as version 1, below a version 2 that is broken.
func rankerFS(t *testing.T) fstest.MapFS {
	files := fstest.MapFS{"2/saved_model.pb": {Data: []byte("half")}}
	for _, name := range []string{"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"} {
		data, err := os.ReadFile(filepath.Join("../testdata/ranker", name))
		must(t, err)
		files["1/"+name] = &fstest.MapFile{Data: data}
	}
	return files
}

func statusOf(handler http.Handler, method, path, body string) int {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader(body)))
	return recorder.Code
}

func TestEveryReplicaAnswers(t *testing.T) {
	models, err := serve.New(t.Context(), serve.ModelFS("ranker", rankerFS(t)), serve.ModelOptions(skerry.Replicas(3)))
	must(t, err)
	defer func() { must(t, models.Shutdown(t.Context())) }()
	for range 3 {
		recorder := httptest.NewRecorder()
		models.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/v1/models/ranker:predict", strings.NewReader(`{"instances": [[0, 1], [2, 3]]}`)))
		if got := strings.Join(strings.Fields(recorder.Body.String()), ""); !strings.Contains(got, "[1.5,6") {
			t.Errorf("got %s", got)
		}
	}
}

func TestCallsPassThroughTheUsersInterceptors(t *testing.T) {
	models, err := serve.New(t.Context(), serve.ModelFS("ranker", rankerFS(t)))
	must(t, err)
	defer func() { must(t, models.Shutdown(t.Context())) }()
	seen := make(chan string, 2)
	server := grpc.NewServer(append(models.GRPCOptions(), grpc.UnaryInterceptor(
		func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			seen <- info.FullMethod
			return handle(ctx, request)
		}))...)
	models.RegisterGRPC(server)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()

	const predict = "/tensorflow.serving.PredictionService/Predict"
	request, response := &pb.PredictRequest{}, &pb.PredictResponse{}
	must(t, prototext.Unmarshal([]byte(`model_spec {name: "ranker"} inputs {key: "ids" value {
		dtype: DT_INT32 tensor_shape {dim {size: 1} dim {size: 2}} int_val: [2, 3]}}`), request))
	must(t, conn.Invoke(t.Context(), predict, request, response))
	if score, method := response.Outputs["score"].GetFloatVal(), <-seen; len(score) != 1 || score[0] != 6 || method != predict {
		t.Errorf("got %v through %s", response, method)
	}
	err = conn.Invoke(t.Context(), "/tensorflow.serving.ModelService/HandleReloadConfigRequest", &pb.ReloadConfigRequest{}, &pb.ReloadConfigResponse{})
	if status.Code(err) != codes.PermissionDenied {
		t.Errorf("a reload: %v", err)
	}
}

func TestDrainAndShutdown(t *testing.T) {
	const waiting = `meta_graphs {
		graph_def {
			node {name: "x" op: "Placeholder" attr {key: "dtype" value {type: DT_FLOAT}}}
			node {name: "y" op: "Wait" input: "x"}
		}
		signature_def {key: "serving_default" value {
			inputs {key: "x" value {name: "x:0" dtype: DT_FLOAT tensor_shape {}}}
			outputs {key: "y" value {name: "y:0" dtype: DT_FLOAT}}
		}}
	}`
	started, release := make(chan struct{}), make(chan struct{})
	wait := skerry.CustomOp("Wait", []tensor.DType{0}, func(_ context.Context, inputs []*tensor.Tensor, _ map[string]any) ([]*tensor.Tensor, error) {
		close(started)
		<-release
		return inputs, nil
	})
	models, err := serve.New(t.Context(), serve.ModelFS("m", fstest.MapFS{"1/saved_model.pbtxt": {Data: []byte(waiting)}}), serve.ModelOptions(wait))
	must(t, err)
	ready := func() int { return statusOf(models, http.MethodGet, "/v2/health/ready", "") }
	predict := func() int { return statusOf(models, http.MethodPost, "/v1/models/m:predict", `{"inputs": 1}`) }
	before := ready()
	if models.Drain(); before != http.StatusOK || ready() != http.StatusServiceUnavailable {
		t.Errorf("readiness went from %d to %d", before, ready())
	}
	underWay := make(chan int)
	go func() { underWay <- predict() }()
	<-started
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if err := models.Shutdown(impatient); !errors.Is(err, context.Canceled) {
		t.Errorf("shutting down with a request under way: %v", err)
	}
	close(release)
	if code := <-underWay; code != http.StatusOK {
		t.Errorf("the request under way got %d", code)
	}
	must(t, models.Shutdown(t.Context()))
	if code := predict(); code != http.StatusServiceUnavailable {
		t.Errorf("a later request got %d", code)
	}
}

func TestNewRefuses(t *testing.T) {
	ranker := serve.ModelFS("ranker", rankerFS(t))
	for want, options := range map[string][]serve.Option{
		"nothing to serve": nil,
		"is nil":           {serve.ModelFS("m", nil)},
		"listed twice":     {ranker, ranker},
		"nowhere":          {ranker, serve.Model("m", filepath.Join(t.TempDir(), "nowhere"))},
		"at least one row": {ranker, serve.Batching(0, 0)},
		"must be positive": {ranker, serve.MaxBody(0)},
		"of memory":        {ranker, serve.ModelOptions(skerry.MaxMemory(1))},
	} {
		if _, err := serve.New(t.Context(), options...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheRootPackageLinksNoServer(t *testing.T) {
	const module = "github.com/skerry-ml/skerry"
	seen := map[string]bool{}
	var visit func(path string)
	visit = func(path string) {
		if strings.Contains(path, "grpc") || strings.Contains(path, "prometheus") || path == "net/http" {
			t.Errorf("the root package imports %s", path)
		}
		if folder, own := strings.CutPrefix(path, module); own && !seen[path] {
			seen[path] = true
			found, err := build.ImportDir(filepath.Join("..", folder), 0)
			must(t, err)
			for _, imported := range found.Imports {
				visit(imported)
			}
		}
	}
	visit(module)
}
