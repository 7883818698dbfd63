package serve_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skerry-ml/skerry/serve"
)

// echoModel returns its inputs, of any shape.
const echoModel = `meta_graphs {
	graph_def {
		node { name: "a" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "b" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
	}
	signature_def { key: "serving_default" value {
		inputs { key: "a" value { name: "a:0" dtype: DT_FLOAT tensor_shape { unknown_rank: true } } }
		inputs { key: "b" value { name: "b:0" dtype: DT_STRING tensor_shape { unknown_rank: true } } }
		outputs { key: "a" value { name: "a:0" dtype: DT_FLOAT } }
		outputs { key: "b_bytes" value { name: "b:0" dtype: DT_STRING } }
	} }
	signature_def { key: "examples" value {
		inputs { key: "inputs" value { name: "b:0" dtype: DT_STRING tensor_shape { unknown_rank: true } } }
		outputs { key: "classes" value { name: "b:0" dtype: DT_STRING } }
	} }
}`

// FuzzREST posts bodies in both protocols. It lies apart from internal/fuzz, which then links no server.
// A panic is answered with the status 500, which no request should get.
func FuzzREST(f *testing.F) {
	paths := []string{"/v1/models/m:predict", "/v1/models/m:classify", "/v2/models/m/infer"}
	const sizes = `{"inputs": [{"name": "a", "datatype": "FP32", "shape": [1], "parameters": {"binary_data_size": 4}},
		{"name": "b", "datatype": "BYTES", "shape": [2], "parameters": {"binary_data_size": 10}}], "parameters": {"binary_data_output": true}}`
	f.Add(uint8(0), `{"instances": [{"a": [1, NaN], "b": "x"}, {"a": [2e3, 4], "b": {"b64": "AA=="}}]}`, "")
	f.Add(uint8(0), `{"signature_name": "serving_default", "inputs": {"a": [[1.5], [2]], "b": ["\u00e9"]}}`, "")
	f.Add(uint8(0), `{"signature_name": "examples", "instances": [["x"], ["y"]]}`, "")
	f.Add(uint8(1), `{"signature_name": "examples", "context": {"c": 1.5}, "examples": [{"a": [1, 2], "b": {"b64": "AA=="}}, {"a": "x"}]}`, "")
	f.Add(uint8(2), `{"id": "1", "inputs": [{"name": "a", "datatype": "FP32", "shape": [2, 1], "data": [[1], [2]]},
		{"name": "b", "datatype": "BYTES", "shape": [1], "data": ["x"]}], "outputs": [{"name": "a", "parameters": {"binary_data": true}}]}`, "")
	f.Add(uint8(2), sizes, "\x00\x00\x80\x3f"+"\x02\x00\x00\x00hi\x00\x00\x00\x00")

	files := fstest.MapFS{"1/saved_model.pbtxt": {Data: []byte(echoModel)}}
	models, err := serve.New(f.Context(), serve.ModelFS("m", files), serve.Poll(0), serve.MaxBody(1<<16))
	must(f, err)
	f.Cleanup(func() { must(f, models.Shutdown(context.Background())) })
	f.Fuzz(func(t *testing.T, path uint8, text, raw string) {
		request := httptest.NewRequest(http.MethodPost, paths[int(path)%len(paths)], strings.NewReader(text+raw))
		if raw != "" {
			request.Header.Set("Inference-Header-Content-Length", strconv.Itoa(len(text)))
		}
		recorder := httptest.NewRecorder()
		models.ServeHTTP(recorder, request)
		var refusal struct{ Error string }
		if recorder.Code == http.StatusInternalServerError ||
			recorder.Code != http.StatusOK && (json.Unmarshal(recorder.Body.Bytes(), &refusal) != nil || refusal.Error == "") {
			t.Fatalf("the answer is %d %s", recorder.Code, recorder.Body)
		}
	})
}
