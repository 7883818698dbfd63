package bundle

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func TestWrittenTensorsReadBack(t *testing.T) {
	tensors := map[string]*ir.Constant{
		"odd":     ir.NewConstant(tensor.Of([]int8{1, -2, 3})),
		"weights": ir.NewConstant(tensor.Of([]float64{1, 2, 3, 4}, 2, 2)),
		"none":    ir.NewConstant(tensor.Zeros(tensor.Float32, 0, 3)),
		"wörter":  ir.NewConstant(tensor.Of([]string{"", "a\x00b", string(make([]byte, 300))})),
	}
	for i := range 3000 { // The index takes several blocks.
		tensors[fmt.Sprintf("a/long/name/of/a/layer/%d", i)] = ir.NewConstant(tensor.Scalar(int32(i)))
	}
	dir := t.TempDir()
	if err := Write(filepath.Join(dir, "saved"), tensors); err != nil {
		t.Fatal(err)
	}
	files := folder.OnDisk(dir, folder.Options{})
	defer files.Close()
	read, err := Open("saved", files.Load)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range tensors {
		got, err := read.Constant(Key{Name: name})
		if err != nil {
			t.Fatal(err)
		}
		if !got.Type.Equal(want.Type) || got.Tensor().String() != want.Tensor().String() {
			t.Errorf("%s is %v, not %v", name, got.Tensor(), want.Tensor())
		}
	}
}
