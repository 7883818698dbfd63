package fuzz

import (
	"archive/zip"
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
	"github.com/skerry-ml/skerry/train"
)

// The signature "noisy" of learner has dropout, so its checkpoints hold random sequences too.
const learner = repository + "train/testdata/model"

func readArrays(file []byte) (map[string]*tensor.Tensor, error) {
	return tensor.ReadNPZ(bytes.NewReader(file), int64(len(file)))
}

// archiveOf makes a .npz file of .npy files, with right checksums.
func archiveOf(arrays map[string][]byte) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, key := range slices.Sorted(maps.Keys(arrays)) {
		must(must(archive.CreateHeader(&zip.FileHeader{Name: key + ".npy"})).Write(arrays[key]))
	}
	must(0, archive.Close())
	return file.Bytes()
}

func npyOf(x *tensor.Tensor) []byte {
	var file bytes.Buffer
	must(0, tensor.WriteNPY(&file, x))
	return file.Bytes()
}

// FuzzTrainingCheckpoint resumes from a checkpoint in which the header and one array are replaced.
func FuzzTrainingCheckpoint(f *testing.F) {
	const headerKey = "skerry_checkpoint"
	data := must(readArrays(files(f, "train/testdata/answers.npz")[0]))
	model := must(skerry.Open(f.Context(), learner, skerry.Threads(1)))
	defer model.Close()
	trainer := must(train.New(f.Context(), must(model.Signature(f.Context(), "noisy")), train.Huber(), train.Adam(0.05), train.Seed(1)))
	path := filepath.Join(f.TempDir(), "checkpoint")
	fit := func(ctx context.Context, epochs int) (steps int, err error) {
		err = trainer.Fit(ctx, skerry.Tensors{"x": data["x"]}, data["targets"],
			train.BatchSize(10), train.Epochs(epochs), train.Checkpoint(path, 0), train.OnStep(func(train.Progress) { steps++ }))
		return steps, err
	}
	must(fit(f.Context(), 1))
	saved, arrays := must(readArrays(must(os.ReadFile(path)))), map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		arrays[key] = npyOf(saved[key])
		f.Add(must(tensor.Values[string](saved[headerKey]))[0], key, arrays[key])
	}
	f.Fuzz(func(t *testing.T, header, key string, array []byte) {
		changed := maps.Clone(arrays)
		changed[headerKey] = npyOf(tensor.Scalar(header))
		changed[key[:min(len(key), 1000)]] = array
		file := archiveOf(changed)
		must(0, os.WriteFile(path, file, 0o666))
		if steps, err := fit(t.Context(), 2); !accepted(t, err) && steps == 0 && !bytes.Equal(must(os.ReadFile(path)), file) {
			t.Fatal("a checkpoint that was refused has been overwritten")
		}
	})
}
