package api

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/skerry-ml/skerry/internal/record"
	"github.com/skerry-ml/skerry/internal/serving/metrics"
	"github.com/skerry-ml/skerry/internal/serving/rpc"
	"github.com/skerry-ml/skerry/serve"
)

func TestRecordedRoutes(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(filepath.Join(folder, "1"), os.DirFS("../testdata/ranker")); err != nil {
		t.Fatal(err)
	}
	server := must(serve.New(t.Context(), serve.Model("NAME", folder), serve.Poll(0)))
	defer func() {
		if err := server.Shutdown(t.Context()); err != nil {
			t.Error(err)
		}
	}()

	var routes routeList
	server.RegisterGRPC(&routes)
	new(rpc.Services).RegisterHealth(&routes)
	for _, path := range likelyPaths() {
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost} {
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, httptest.NewRequest(method, path, nil))
			if !strings.Contains(answer.Body.String(), "there is no "+method) && (path != metrics.DefaultPath || method == http.MethodGet) {
				routes = append(routes, method+" "+path)
			}
		}
	}
	record.Check(t, "routes.txt", routes, *update)
}

type routeList []string

func (r *routeList) RegisterService(service *grpc.ServiceDesc, _ any) {
	for _, method := range service.Methods {
		*r = append(*r, "gRPC /"+service.ServiceName+"/"+method.MethodName)
	}
}

// likelyPaths stands in for a table of routes, which the handler lacks. It has the paths that the
// handler's source spells out, and each word that the source compares with, after each stem.
func likelyPaths() []string {
	paths, endings := []string{metrics.DefaultPath}, []string{""}
	source := productSources("../internal/serving/rest/*.go")
	for _, match := range regexp.MustCompile(`"(/[\w/]+)"|["(|]([a-z_]+)[")|]|\|([a-z_]+)\)`).FindAllStringSubmatch(source, -1) {
		if word := match[2] + match[3]; word != "" {
			endings = append(endings, "/"+word, ":"+word)
		} else {
			paths = append(paths, match[1])
		}
	}
	for _, ending := range slices.Compact(slices.Sorted(slices.Values(endings))) {
		for _, stem := range []string{"/v1/models/NAME", "/v1/models/NAME/versions/1", "/v1/models/NAME/labels/LABEL"} {
			paths = append(paths, stem+ending)
		}
		if !strings.HasPrefix(ending, ":") { // There it would be part of the name.
			paths = append(paths, "/v2/models/NAME"+ending, "/v2/models/NAME/versions/1"+ending)
		}
	}
	return paths
}
