package conformance

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

var archives = flag.String("archives", "testdata", "the folder of archives to test")

// A testCase is a folder of an archive; archive.py writes it.
type testCase struct {
	Summary     string
	Ops         map[string][]string // Each with its dtypes.
	Builtins    map[string][]string // Those of a .tflite case, each with its forms.
	Models      []string
	Runs        []run
	Random      bool
	DiffersBy   float64 `json:"differs_by"`
	Unsupported bool
	Reason      string
	Warning     string
	Failure     string // Words of the error that differentiating it must give.

	name  string
	files fstest.MapFS
}

type run struct {
	Signature       string
	Inputs, Outputs recordedTensors
	Rejected        bool

	Cotangents recordedTensors // These two are for gradients.
	Unreached  []string
}

type recordedTensors skerry.Tensors

func (r *recordedTensors) UnmarshalJSON(text []byte) error {
	var records map[string]struct {
		DType   string
		Shape   []int
		Data    []byte
		Strings [][]byte
	}
	if err := json.Unmarshal(text, &records); err != nil {
		return err
	}
	*r = recordedTensors{}
	for name, record := range records {
		dtype, err := ir.ParseDType(record.DType)
		if err != nil {
			return err
		}
		if dtype == tensor.String {
			(*r)[name] = tensor.Of(record.Strings).Reshape(record.Shape...)
		} else {
			(*r)[name] = tensor.FromBytes(dtype, record.Data, record.Shape...).Clone() // The clone is aligned.
		}
	}
	return nil
}

func families(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(*archives, "*.tar.gz"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archives in %s (error %v)", *archives, err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), ".tar.gz")
	}
	return paths
}

func readFamily(t *testing.T, family string) []*testCase {
	cases, err := readArchive(filepath.Join(*archives, family+".tar.gz"))
	if err != nil {
		t.Fatalf("%s: %v", family, err)
	}
	return cases
}

func readArchive(path string) ([]*testCase, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	var cases []*testCase
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return cases, nil
		} else if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		folder, name, _ := strings.Cut(header.Name, "/")
		if name == "case.json" { // It is the first file of its folder.
			cases = append(cases, &testCase{name: folder, files: fstest.MapFS{}})
			if err := json.Unmarshal(data, cases[len(cases)-1]); err != nil {
				return nil, err
			}
		}
		cases[len(cases)-1].files[name] = &fstest.MapFile{Data: data}
	}
}
