package worker

import (
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/tensor"
)

// A worker reads its Options and then requests from its standard input, and writes replies to its
// standard output, all in gob. Both ends are one program, so the format is no promise.

type verb uint8

const (
	load verb = iota
	run
	cancel // Ends the run with the same ID, and has no reply of its own.
	unload
)

type request struct {
	ID        uint64
	Verb      verb
	Version   version
	Signature string
	Inputs    flatTensors
}

// A version says what to load.
type version struct {
	Dir                   string
	Tags                  []string
	Files                 folder.Options
	PreferLite, ProveRows bool
	WarmUps               int
}

type reply struct {
	ID      uint64
	Info    *servable.Info
	Outputs flatTensors
	Code    pb.Code
	Message string
}

func (r *reply) err() error {
	if r.Code == pb.Code_OK {
		return nil
	}
	return servable.Errorf(r.Code, "%s", r.Message)
}

type flatTensors map[string]flatTensor

type flatTensor struct {
	DType   tensor.DType
	Shape   []int
	Bytes   []byte
	Strings []string
}

func flatten(tensors servable.Tensors) flatTensors {
	flat := make(flatTensors, len(tensors))
	for name, t := range tensors {
		f := flatTensor{DType: t.DType(), Shape: t.Shape()}
		if f.DType == tensor.String {
			f.Strings, _ = tensor.Values[string](t)
		} else {
			f.Bytes = t.Bytes()
		}
		flat[name] = f
	}
	return flat
}

func (flat flatTensors) tensors() servable.Tensors {
	tensors := make(servable.Tensors, len(flat))
	for name, f := range flat {
		if f.DType == tensor.String {
			tensors[name] = tensor.Of(f.Strings).Reshape(f.Shape...)
		} else {
			tensors[name] = tensor.FromBytes(f.DType, f.Bytes, f.Shape...)
		}
	}
	return tensors
}
