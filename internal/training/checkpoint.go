package training

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/atomicfile"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/random"
	"github.com/skerry-ml/skerry/internal/userfile"
	"github.com/skerry-ml/skerry/tensor"
)

// A checkpoint is an .npz archive: a header in JSON, and an array for each piece of state that has
// been written. Every later release must read every version; docs/training.md has the format.
const (
	checkpointVersion = 1

	headerKey    = "skerry_checkpoint"
	modelKeys    = "model/"
	trainerKeys  = "trainer/"
	sequenceKeys = "random/" // Comes before one of the other two.
)

type header struct {
	Version int `json:"version"`
	identity
	position
	OptimizerSteps int `json:"optimizer_steps"`
}

// An identity is what a run must share with a checkpoint to resume it.
type identity struct {
	Model           fingerprint `json:"model"`
	Data            fingerprint `json:"data"`
	Signature       string      `json:"signature"`
	Prediction      string      `json:"prediction"`
	Variables       []string    `json:"variables"`
	Loss            string      `json:"loss"`
	FromLogits      bool        `json:"from_logits"`
	Optimizer       string      `json:"optimizer"`
	Seed            uint64      `json:"seed"`
	InOrder         bool        `json:"in_order"`
	BatchSize       int         `json:"batch_size"`
	TrainingSamples int         `json:"training_samples"`
}

// difference names the first thing in which other is not the same, or returns "".
func (id identity) difference(other identity) string {
	switch {
	case id.Signature != other.Signature: // First, since the model's fingerprint is that of a signature's variables.
		return fmt.Sprintf("the signature %q", other.Signature)
	case id.Model != other.Model:
		return "another model"
	case id.Data != other.Data:
		return "other data"
	case !slices.Equal(id.Variables, other.Variables):
		return "other variables"
	case id.Loss != other.Loss:
		return fmt.Sprintf("the loss %q", other.Loss)
	case id.Optimizer != other.Optimizer:
		return fmt.Sprintf("the optimizer %q", other.Optimizer)
	case id.Prediction != other.Prediction:
		return fmt.Sprintf("the prediction %q", other.Prediction)
	case id.FromLogits != other.FromLogits:
		return "another choice between logits and probabilities"
	case id.Seed != other.Seed:
		return fmt.Sprint("the seed ", other.Seed)
	case id.InOrder != other.InOrder:
		return "another choice of shuffling"
	case id.BatchSize != other.BatchSize:
		return fmt.Sprint("batches of ", other.BatchSize)
	case id.TrainingSamples != other.TrainingSamples:
		return "another validation split"
	}
	return ""
}

func (f *fit) identify() error {
	f.identity = identity{
		Data: f.data.fingerprint(), Signature: f.entry.Name, Prediction: f.Output, Variables: f.Trained(),
		Loss: f.Loss.Name, FromLogits: f.Loss.FromLogits, Optimizer: f.Optimizer.Name,
		Seed: f.Seed, InOrder: f.InOrder, BatchSize: f.BatchSize, TrainingSamples: f.training,
	}
	return f.entry.Model().Guarded(func() error {
		for _, v := range f.modelVariables {
			v.Initial.Borrow(func(x *tensor.Tensor) { f.identity.Model.add(v.Name, x) })
		}
		return nil
	})
}

func (t *Trainer) keyOf(resource string) string {
	if name, own := strings.CutPrefix(resource, t.prefix); own {
		return trainerKeys + name
	}
	return modelKeys + resource
}

func (f *fit) save(ctx context.Context) error {
	snapshot, err := f.state.Snapshot(ctx, f.resources)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(header{checkpointVersion, f.identity, f.position, f.steps})
	if err != nil {
		return err
	}
	arrays := map[string]*tensor.Tensor{headerKey: tensor.Scalar(encoded)}
	for name, contents := range snapshot {
		switch contents := contents.(type) {
		case *tensor.Tensor:
			arrays[f.keyOf(name)] = contents
		case random.Generator:
			arrays[sequenceKeys+f.keyOf(name)] = tensor.Of([]uint64{contents.Key, contents.Low, contents.High})
		default:
			return fault.Unsupported("the table %q has changed, and a checkpoint holds no tables; train without one", name)
		}
	}
	if err := atomicfile.Write(ctx, f.Checkpoint, func(w io.Writer) error { return tensor.WriteNPZ(w, arrays) }); err != nil {
		return fmt.Errorf("cannot write the checkpoint %s: %w", f.Checkpoint, err)
	}
	f.saved = f.Steps
	return nil
}

// resume goes to where the checkpoint stands, if there is one.
func (f *fit) resume(ctx context.Context) error {
	if err := f.identify(); err != nil {
		return err
	}
	h, arrays, err := readCheckpoint(f.Checkpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return checkWritable(ctx, f.Checkpoint)
	} else if err != nil {
		return err
	}
	if difference := f.identity.difference(h.identity); difference != "" {
		return fault.Invalid("the checkpoint %s is of a run with %s; repeat that run's settings, or name another file", f.Checkpoint, difference)
	}
	if h.Steps > f.Epochs*f.batches {
		return fault.Invalid("the checkpoint %s holds step %d, and this run would end at step %d; ask for more epochs", f.Checkpoint, h.Steps, f.Epochs*f.batches)
	}
	contents := map[string]ops.Datum{}
	for _, name := range f.resources {
		contents[name] = nil
		if x := arrays[f.keyOf(name)]; x != nil {
			contents[name] = x
		} else if words, _ := tensor.Values[uint64](arrays[sequenceKeys+f.keyOf(name)]); len(words) == 3 {
			contents[name] = random.Generator{Key: words[0], Low: words[1], High: words[2]}
		}
	}
	if err := f.checkWhole(arrays); err != nil {
		return err
	}
	if err := f.entry.Model().Restore(ctx, f.state, contents); err != nil {
		return err
	}
	f.position, f.steps, f.saved = h.position, h.OptimizerSteps, h.Steps
	return nil
}

// checkWhole looks for all that each step writes. The archive's checksums do not cover its names.
func (f *fit) checkWhole(arrays map[string]*tensor.Tensor) error {
	for _, v := range f.trained {
		resources := []string{v.Name}
		if f.Optimizer.Name != SGD { // A run may take up a momentum, and so start with no velocity.
			resources = append(resources, f.slotName(meanSlot, v), f.slotName(squareSlot, v))
		}
		for _, name := range resources {
			if x := arrays[f.keyOf(name)]; x == nil || !v.Initial.Type.Admits(x) {
				return fault.Corrupt("the checkpoint %s is damaged: it has no %v as %q, for the variable %q", f.Checkpoint, v.Initial.Type, f.keyOf(name), v.Name)
			}
		}
	}
	return nil
}

// checkWritable finds out now what would otherwise stop a run after its first epoch.
func checkWritable(ctx context.Context, path string) error {
	draft, err := atomicfile.DraftFile(ctx, path, func(io.Writer) error { return nil })
	if err != nil {
		return fmt.Errorf("cannot write the checkpoint %s: %w", path, err)
	}
	draft.Discard()
	return nil
}

func readCheckpoint(path string) (h header, arrays map[string]*tensor.Tensor, err error) {
	file, size, err := userfile.OpenPlain(path)
	if err != nil {
		return h, nil, err
	}
	defer file.Close()
	arrays, err = tensor.ReadNPZ(file, size)
	if err != nil {
		return h, nil, fault.Corrupt("%s is damaged or is no checkpoint, and is left as it is; name another file: %w", path, err)
	}
	encoded, _ := tensor.Values[[]byte](arrays[headerKey])
	if len(encoded) == 1 {
		err = json.Unmarshal(encoded[0], &h)
	}
	switch {
	case h.Version > checkpointVersion:
		return h, nil, fault.Unsupported("the checkpoint %s has format version %d, and this Skerry reads up to %d; use a newer one", path, h.Version, checkpointVersion)
	case err != nil || h.Version < 1 || h.Steps < 0 || h.OptimizerSteps < h.Steps:
		return h, nil, fault.Corrupt("%s is no checkpoint of Skerry's, and is left as it is; name another file", path)
	}
	return h, arrays, nil
}
