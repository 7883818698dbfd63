package serve_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/serve"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// versions returns a folder that holds the ranker as its version 1.
func versions() string {
	folder, err := os.MkdirTemp("", "ranker")
	check(err)
	check(os.CopyFS(filepath.Join(folder, "1"), os.DirFS("../testdata/ranker")))
	return folder
}

func Example() {
	ctx, folder := context.Background(), versions()
	defer os.RemoveAll(folder)

	models, err := serve.New(ctx, serve.Model("ranker", folder), serve.Batching(64, 0), serve.Timeout(5*time.Second))
	check(err)
	defer func() { check(models.Shutdown(ctx)) }()

	mux := http.NewServeMux()
	mux.Handle("/ml/", http.StripPrefix("/ml", models))
	server := httptest.NewServer(mux)
	defer server.Close()

	response, err := http.Post(server.URL+"/ml/v1/models/ranker:predict", "application/json", strings.NewReader(`{"instances": [[0, 1], [2, 3]]}`))
	check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(err)
	fmt.Println(string(answer))
	// Output: {"predictions":[1.5,6.0]}
}

func ExampleServer_RegisterGRPC() {
	ctx := context.Background()
	models, err := serve.New(ctx,
		serve.ModelFS("ranker", os.DirFS("/models/ranker")),
		serve.ModelOptions(skerry.Threads(2), skerry.MaxMemory(4<<30)),
		serve.Poll(time.Minute), serve.MaxBody(1<<20), serve.Logger(slog.Default()))
	check(err)

	server := grpc.NewServer(models.GRPCOptions()...)
	models.RegisterGRPC(server)
	listener, err := net.Listen("tcp", "localhost:8500")
	check(err)
	go func() { check(server.Serve(listener)) }()

	// When it is time to stop:
	models.Drain()
	server.GracefulStop()
	check(models.Shutdown(ctx))
}
