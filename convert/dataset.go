package convert

import (
	"iter"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/dataset"
)

// A Dataset is inputs like those that the model will meet. It is read once for each signature that
// it serves, and only a few of its samples are in memory at a time.
type Dataset struct{ read dataset.Dataset }

// SampleFiles returns the dataset at a path. A .npz or .npy file has a sample in each row. A folder
// has one in each image, .wav, .npy or .npz file, and its images are scaled as [Normalization] says.
func SampleFiles(path string) Dataset { return Dataset{dataset.Files(path)} }

// Samples returns the dataset that an iterator gives. It may reuse its tensors. A stateful model
// takes them as one sequence.
func Samples(samples iter.Seq2[skerry.Tensors, error]) Dataset {
	if samples == nil {
		return Dataset{}
	}
	return Dataset{dataset.Of(samples)}
}

// Sequences returns a dataset for a stateful model, which is reset before each sequence.
func Sequences(sequences iter.Seq2[[]skerry.Tensors, error]) Dataset {
	if sequences == nil {
		return Dataset{}
	}
	return Dataset{dataset.OfSequences(sequences)}
}

// Calibration gives the data from which [Int8] and [Int16] learn their ranges, and on which any
// conversion is checked. It serves every signature that has none of its own.
func Calibration(data Dataset) Option { return CalibrationOf("", data) }

// CalibrationOf gives one signature its own data.
func CalibrationOf(signature string, data Dataset) Option {
	return func(s *settings) {
		if s.quantization.datasets == nil {
			s.quantization.datasets = map[string]Dataset{}
		}
		s.quantization.datasets[signature] = data
	}
}
