package tf

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
)

// Packaging is what a SavedModel holds for its clients besides its computation.
type Packaging struct {
	Tags       []string
	Files      map[string][]byte // Those under assets and assets.extra, by their path within the model.
	Trainables format.Trainables

	declared map[string]*pb.Signature
}

// PackagingOf returns nothing for a source that is no SavedModel.
func PackagingOf(model format.Source) (Packaging, error) {
	s, _ := model.(*source)
	if s == nil || s.meta == nil {
		return Packaging{}, nil
	}
	p := Packaging{Tags: s.meta.GetMetaInfoDef().GetTags(), Files: map[string][]byte{}, Trainables: s, declared: s.meta.SignatureDef}
	for _, name := range s.packaged {
		contents, err := s.folder.Read(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // A link to nothing holds nothing.
			return p, err
		} else if err == nil {
			p.Files[name] = contents
		}
	}
	return p, s.errPackaged
}

// Regroup makes sparse and ragged tensors of the ports of a signature again, where the model had those.
func (p Packaging) Regroup(name string, flat *pb.Signature) {
	regroup(flat.Inputs, p.declared[name].GetInputs())
	regroup(flat.Outputs, p.declared[name].GetOutputs())
}

func regroup(ports, declared map[string]*pb.TensorInfo) {
	for name, info := range declared {
		info = proto.CloneOf(info)
		parts := componentsOf(context.Background(), name, info)
		lacking := slices.ContainsFunc(parts, func(c component) bool { return ports[c.name] == nil })
		if lacking || info.GetCooSparse() == nil && info.GetCompositeTensor().GetTypeSpec().GetEncodedState() == nil {
			continue
		}
		for _, part := range parts {
			part.info.Name = ports[part.name].Name
			delete(ports, part.name)
		}
		if sparse := info.CooSparse; sparse != nil {
			sparse.IndicesTensorName, sparse.ValuesTensorName, sparse.DenseShapeTensorName = parts[0].info.Name, parts[1].info.Name, parts[2].info.Name
		}
		ports[name] = info
	}
}
