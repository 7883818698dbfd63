package skerry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/tensor"
)

// The graphs that look words up, in a table that a file or two constants fill.
const (
	lookupNodes = `
node { name: "table" op: "HashTableV2" attr { key: "key_dtype" value { type: DT_STRING } } attr { key: "value_dtype" value { type: DT_INT64 } } }
node { name: "init_all_tables" op: "NoOp" input: "^fill" }
node { name: "words" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
node { name: "none" op: "Const" attr { key: "dtype" value { type: DT_INT64 } } attr { key: "value" value { tensor { dtype: DT_INT64 int64_val: -1 } } } }
node { name: "ids" op: "LookupTableFindV2" input: ["table", "words", "none"]
  attr { key: "Tin" value { type: DT_STRING } } attr { key: "Tout" value { type: DT_INT64 } } }`
	fileNodes = `
node { name: "file" op: "Const" attr { key: "dtype" value { type: DT_STRING } } attr { key: "value" value { tensor { dtype: DT_STRING string_val: "words.txt" } } } }
node { name: "fill" op: "InitializeTableFromTextFileV2" input: ["table", "file"]
  attr { key: "key_index" value { i: -2 } } attr { key: "value_index" value { i: -1 } } }`
	constantNodes = `
node { name: "keys" op: "Const" attr { key: "dtype" value { type: DT_STRING } } attr { key: "value" value { tensor { dtype: DT_STRING } } } }
node { name: "values" op: "Const" attr { key: "dtype" value { type: DT_INT64 } } attr { key: "value" value { tensor { dtype: DT_INT64 } } } }
node { name: "fill" op: "LookupTableImportV2" input: ["table", "keys", "values"]
  attr { key: "Tin" value { type: DT_STRING } } attr { key: "Tout" value { type: DT_INT64 } } }`
)

func word(id int) string { return "word" + strconv.Itoa(id) }

func writeFile(t testing.TB, dir, name string, contents []byte) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fileModel(t testing.TB, vocabulary string) string {
	dir := t.TempDir()
	writeFile(t, dir, "words.txt", []byte(vocabulary))
	return writeFile(t, dir, "model.pbtxt", []byte(fileNodes+lookupNodes))
}

// vocabularyModels write a model that gives each of count words its id, and return its path.
var vocabularyModels = map[string]func(t testing.TB, count int) string{
	"file": func(t testing.TB, count int) string {
		var lines strings.Builder
		for id := range count {
			lines.WriteString(word(id) + "\n")
		}
		return fileModel(t, lines.String())
	},
	"constant": func(t testing.TB, count int) string {
		var graph pb.Graph
		if err := prototext.Unmarshal([]byte(constantNodes+lookupNodes), &graph); err != nil {
			t.Fatal(err)
		}
		keys, values := graph.Node[0].Attr["value"].GetTensor(), graph.Node[1].Attr["value"].GetTensor()
		keys.TensorShape = &pb.Shape{Dim: []*pb.Shape_Dim{{Size: int64(count)}}}
		values.TensorShape = keys.TensorShape
		for id := range count {
			keys.StringVal, values.Int64Val = append(keys.StringVal, []byte(word(id))), append(values.Int64Val, int64(id))
		}
		return writeFile(t, t.TempDir(), "model.pb", must(proto.Marshal(&graph)))
	},
}

func lookUp(t testing.TB, model *skerry.Model, words ...string) *tensor.Tensor {
	return must(model.Run(t.Context(), skerry.Tensors{"words": tensor.Of(words)}))["ids:0"]
}

// scannedBytes collects garbage, and returns how much of the heap the next collection will search for pointers.
func scannedBytes() int {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/scan/heap:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestVocabularyHoldsNoPointers(t *testing.T) {
	const count = 200_000
	for source, write := range vocabularyModels {
		t.Run(source, func(t *testing.T) {
			path, before := write(t, count), scannedBytes()
			model := openPath(t, path)
			wantValues[int64](t, lookUp(t, model, word(0), word(count-1), word(count)), 0, count-1, -1)
			if added := scannedBytes() - before; added > 4*count { // A pointer for each word would be 8.
				t.Errorf("%d words add %d bytes that the collector must search", count, added)
			}
		})
	}
}

func TestBadVocabularyNamesTheCause(t *testing.T) {
	for contents, cause := range map[string]string{
		"a\n\nb\n":  "line 2 is empty",
		"a\nb\na\n": `"a"`,
		"":          "empty",
	} {
		_, err := skerry.Open(t.Context(), fileModel(t, contents))
		wantError(t, err, skerry.ErrCorrupt, "words.txt", cause)
	}
}

// collects inserts a key, and then fails unless the text is a number.
const collects = `func @main(%key: string[], %text: string[]) {
  %table = table {name = "t", types = [string[], string[]], mutable = true}
  table_insert %table, %key, %text
  %size = table_size %table
  %number = parse_number %text {dtype = int32}
  return %size, %number
}`

func TestMutableTableIsState(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		ctx, model := t.Context(), openText(t, collects, device)
		entry := func(key, text string) skerry.Tensors {
			return skerry.Tensors{"key": tensor.Scalar(key), "text": tensor.Scalar(text)}
		}
		wantValues[int64](t, must(model.Run(ctx, entry("a", "0")))["size"], 1)
		_, err := model.Run(ctx, entry("lost", "no number"))
		wantError(t, err, skerry.ErrInvalidInput, "no number")
		wantValues[int64](t, must(model.Run(ctx, entry("b", "0")))["size"], 2)

		stream := model.NewStream()
		wantValues[int64](t, must(stream.Run(ctx, entry("c", "0")))["size"], 1)
		wantValues[int64](t, must(stream.Run(ctx, entry("d", "0")))["size"], 2)
		wantValues[int64](t, must(model.Run(ctx, entry("a", "1")))["size"], 2)
		stream.Reset()
		wantValues[int64](t, must(stream.Run(ctx, entry("e", "0")))["size"], 1)
	})
}

// BenchmarkVocabulary times a whole garbage collection, and a run of 1,000 lookups, while a model is open.
func BenchmarkVocabulary(b *testing.B) {
	for _, source := range []string{"file", "constant"} {
		for _, count := range []int{1000, 10_000_000} {
			b.Run(fmt.Sprintf("%s/%d", source, count), func(b *testing.B) {
				path, start := vocabularyModels[source](b, count), time.Now()
				model := openPath(b, path)
				benchmarkOpenVocabulary(b, model, count, time.Since(start))
			})
		}
	}
}

func benchmarkOpenVocabulary(b *testing.B, model *skerry.Model, count int, load time.Duration) {
	b.Run("collect", func(b *testing.B) {
		scanned := scannedBytes()
		for b.Loop() {
			runtime.GC()
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(scanned)/1e3, "scanned-kB")
		b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
		b.ReportMetric(load.Seconds(), "load-s")
	})
	b.Run("look-up", func(b *testing.B) {
		const perRun = 1000
		words := make([]string, 200*perRun) // Too many for the caches to hold their entries.
		for i := range words {
			words[i] = word(i * 7919 % count)
		}
		for i := 0; b.Loop(); i = (i + perRun) % len(words) {
			lookUp(b, model, words[i:i+perRun]...)
		}
	})
}
