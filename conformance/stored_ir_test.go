package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// storedIR holds text IR as releases have printed it, with TensorFlow's or LiteRT's answers. Users keep such
// files, so samples are only ever added. Each is a line "=== NAME", a case on one line, and a module.
const storedIR = "testdata/stored-ir-1.txt"

const sampleMark = "\n=== "

type sample struct {
	testCase
	text, model []byte // All of it, and the module's part.
	module      *ir.Module
}

func readSamples(t *testing.T) (samples []*sample) {
	stored, err := os.ReadFile(storedIR)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range bytes.Split(stored, []byte(sampleMark))[1:] {
		s, err := parseSample(text)
		if err != nil {
			t.Fatalf("%s: %v", s.name, err)
		}
		samples = append(samples, s)
	}
	return samples
}

func parseSample(text []byte) (s *sample, err error) {
	lines := bytes.SplitN(text, []byte("\n"), 3)
	s = &sample{testCase: testCase{name: string(lines[0])}, text: text, model: lines[2]}
	s.module, err = ir.Parse(string(s.model))
	return s, errors.Join(err, json.Unmarshal(lines[1], &s.testCase))
}

// check holds a model to the answers of s.
func (s *sample) check(ctx context.Context, text []byte, device string) error {
	choose := func(_ context.Context, inputs []*tensor.Tensor, attrs map[string]any) ([]*tensor.Tensor, error) {
		index, _ := attrs["index"].(int)
		return []*tensor.Tensor{inputs[index].Clone()}, nil
	}
	model, err := skerry.OpenBytes(ctx, text, skerry.Device(device), skerry.CustomOp("Choose", []tensor.DType{0}, choose))
	if err != nil {
		return err
	}
	defer model.Close()
	return s.checkRuns(ctx, model)
}

func TestStoredIRStillRuns(t *testing.T) {
	for _, s := range readSamples(t) {
		for _, device := range []string{"reference", "cpu"} {
			if err := s.check(t.Context(), s.model, device); err != nil {
				t.Errorf("%s on the %s device: %v", s.name, device, err)
			}
		}
	}
}

func TestStoredIROfALaterVersionIsRefused(t *testing.T) {
	later := bytes.Replace(readSamples(t)[0].model, []byte("skerry.ir 1"), []byte("skerry.ir 2 with more to say"), 1)
	_, err := skerry.OpenBytes(t.Context(), later)
	if !errors.Is(err, skerry.ErrUnsupported) || !strings.Contains(err.Error(), "upgrade Skerry") {
		t.Errorf("got the error %v", err)
	}
}

// remarks are attributes that change no answer, and that only planning or an exporter reads.
var remarks = []string{"device", "dynamic", "writable", "dct_method", "ordered_ties"}

// An attribute that an op does not know reads as absent, so renaming one would break stored files in silence.
func TestStoredIRHoldsEveryWord(t *testing.T) {
	v, held := readVocabulary(t), map[string]bool{}
	for _, s := range readSamples(t) {
		for use := range v.usesIn(s.module) {
			held[string(use.code)], held["{"+use.attr+"}"] = true, true
			if use.attr != "" && use.code != ops.Custom && !v.literals[use.attr] && !slices.Contains(remarks, use.attr) {
				t.Errorf("%s: package ops no longer names the attribute %q of %s", s.name, use.attr, use.code)
			}
		}
	}
	for _, word := range v.words {
		if !held[word] {
			t.Errorf("no sample holds %s: give it a case, and run go test ./conformance -run StoredIR -update", word)
		}
	}
}

// A vocabulary is what package ops understands.
type vocabulary struct {
	words    []string        // The opcodes, and in braces the attributes that it reads by name.
	literals map[string]bool // Every word in quotes in its source.
}

func readVocabulary(t *testing.T) vocabulary {
	v := vocabulary{literals: map[string]bool{}}
	for _, code := range ops.Opcodes() {
		v.words = append(v.words, string(code))
	}
	quoted, attrs := regexp.MustCompile(`((?i:attrs)\.\w+\()?"(\w+)"`), map[string]bool{}
	paths, _ := filepath.Glob("../internal/ops/*.go")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range quoted.FindAllStringSubmatch(string(source), -1) {
			if v.literals[match[2]] = true; match[1] != "" {
				attrs["{"+match[2]+"}"] = true
			}
		}
	}
	v.words = append(v.words, slices.Sorted(maps.Keys(attrs))...)
	return v
}

// A use is an op, an attribute of it, or one of the choices of such an attribute.
type use struct {
	code         ir.Opcode
	attr, choice string
}

// usesIn leaves out attributes that say no more than their absence would.
func (v vocabulary) usesIn(module *ir.Module) map[use]bool {
	uses := map[use]bool{}
	for _, f := range module.Funcs {
		for op := range f.Body.Walk() {
			uses[use{code: op.Code}] = true
			for name, value := range op.Attrs {
				if choice := op.Attrs.Text(name); v.literals[choice] {
					uses[use{op.Code, name, choice}] = true
				} else if !slices.Contains([]string{"false", "0", "", "[]"}, fmt.Sprint(value)) {
					uses[use{code: op.Code, attr: name}] = true
				}
			}
		}
	}
	return uses
}
