package graph

import (
	"archive/zip"
	"bytes"
	"io"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/limits"
)

// Read decodes a file. The constants of the result point into data.
func Read(data []byte) (*Model, error) {
	if !schema.Is(data) {
		return nil, fault.Corrupt("it is not a .tflite file")
	}
	decoded, err := schema.Decode(data)
	if err != nil {
		return nil, fault.Corrupt("the .tflite file is damaged: %v", err)
	}
	return FromDecoded(decoded, data)
}

// FromDecoded is Read for a file whose tables have been decoded.
func FromDecoded(decoded *schema.Model, data []byte) (_ *Model, err error) {
	m := &Model{Description: decoded.Description, Metadata: each(decoded.Metadata, func(e schema.Metadata) Metadata { return Metadata(e) })}
	statesRanks := decoded.StatesRanks()
	for _, g := range decoded.Subgraphs {
		subgraph, err := readSubgraph(g, statesRanks)
		if err != nil {
			return nil, err
		}
		for _, op := range subgraph.Operators {
			if slices.ContainsFunc(op.Callees(), func(index int) bool { return index < 0 || index >= len(decoded.Subgraphs) }) {
				return nil, fault.Corrupt("the .tflite file is damaged: %s calls a subgraph that it lacks", op.Kind)
			}
		}
		m.Subgraphs = append(m.Subgraphs, subgraph)
	}
	for _, s := range decoded.Signatures {
		g := decoded.Subgraphs[s.Subgraph]
		signature := Signature{s.Key, s.Subgraph, readPorts(s.Inputs, g.Inputs), readPorts(s.Outputs, g.Outputs)}
		if slices.ContainsFunc(slices.Concat(signature.Inputs, signature.Outputs), func(p Port) bool { return p.Position < 0 }) {
			return nil, fault.Unsupported("signature %q names a tensor that is no input or output of its subgraph", s.Key)
		}
		m.Signatures = append(m.Signatures, signature)
	}
	m.Files, err = readFiles(data)
	return m, err
}

func readPorts(named []schema.NamedTensor, tensors []int) []Port {
	return each(named, func(n schema.NamedTensor) Port { return Port{n.Key, slices.Index(tensors, n.Tensor)} })
}

func readSubgraph(decoded schema.Subgraph, statesRanks bool) (*Subgraph, error) {
	g := &Subgraph{Name: decoded.Name, stored: each(decoded.Tensors, func(schema.Tensor) *Tensor { return new(Tensor) })}
	at := func(i int) *Tensor {
		if i == schema.Absent {
			return nil
		}
		return g.stored[i]
	}
	for i, t := range decoded.Tensors {
		if t.Unreadable != "" {
			return nil, fault.Unsupported("tensor %q %s", t.Name, t.Unreadable)
		}
		if t.External != nil {
			return nil, fault.Unsupported("tensor %q has its data in another file", t.Name)
		}
		*at(i) = readTensor(t, statesRanks, at)
	}
	g.Inputs, g.Outputs = each(decoded.Inputs, at), each(decoded.Outputs, at)
	for _, op := range decoded.Operators {
		if op.Code >= len(schema.Builtins) {
			return nil, fault.Unsupported("the model has op %d, which is newer than Skerry", op.Code)
		}
		builtin := schema.Builtins[op.Code]
		if op.OptionTable != builtin.Options { // LiteRT ignores the options of another op.
			op.Options = nil
		}
		g.Operators = append(g.Operators, &Operator{
			Kind: builtin.Name, Custom: op.Custom, Version: op.Version, Options: op.Options, CustomOptions: op.CustomOptions,
			Inputs: each(op.Inputs, at), Outputs: each(op.Outputs, at), Intermediates: each(op.Intermediates, at),
		})
	}
	used := g.used()
	for _, t := range g.stored {
		t.spare = !used.has[t]
	}
	return g, nil
}

func readTensor(t schema.Tensor, statesRanks bool, at func(int) *Tensor) Tensor {
	x := Tensor{
		Name: t.Name, Type: Type(slices.Index(schema.ElementTypes, t.Element)),
		Shape: t.Shape, Signature: t.Signature, Unranked: statesRanks && !t.HasRank && len(t.Shape) == 0,
		IsVariable: t.IsVariable, Quant: t.Quant, Min: t.Min, Max: t.Max, Sparsity: t.Sparsity, Elements: t.Elements,
	}
	if len(t.Data) > 0 {
		x.Data = t.Data
	}
	if b := t.Blocks; b != nil {
		x.Blocks = &Blocks{at(b.Scales), at(b.ZeroPoints), b.Size}
	}
	return x
}

// readFiles unpacks the zip archive that may follow a model.
func readFiles(data []byte) (files []File, err error) {
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if archive == nil { // Most models have none.
		return nil, nil
	}
	room := uint64(limits.PackedBytes)
	for _, packed := range archive.File {
		if packed.UncompressedSize64 > room {
			return nil, fault.Limit("the files packed in the model hold more than %d bytes", limits.PackedBytes)
		}
		room -= packed.UncompressedSize64
		content, err := unpack(packed)
		if err != nil {
			return nil, fault.Corrupt("the packed file %q is damaged: %v", packed.Name, err)
		}
		files = append(files, File{packed.Name, content})
	}
	return files, nil
}

func unpack(packed *zip.File) ([]byte, error) {
	content, err := packed.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
