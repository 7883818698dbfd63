package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/internal/userfile"
	"github.com/skerry-ml/skerry/tensor"
)

type tensors = map[string]*tensor.Tensor

// inputFlags say where the values of a model's inputs come from.
type inputFlags struct {
	file        string
	assignments []string
	scaling     tensorio.Scaling
}

func addInputFlags(command *cobra.Command) *inputFlags {
	var f inputFlags
	flags := command.Flags()
	flags.StringVar(&f.file, "inputs", "", "a .npz or .json `FILE` with a key for each input")
	flags.StringArrayVar(&f.assignments, "input", nil, "one input, as `NAME=VALUE`: JSON, or @FILE for an array, an image, a sound or bytes")
	flags.Float64SliceVar(&f.scaling.Mean, "mean", nil, "subtract these `LEVELS` from an image's 0 to 255: one, or one per channel")
	flags.Float64SliceVar(&f.scaling.Std, "std", nil, "then divide by these `LEVELS`")
	return &f
}

// load returns the entry point that the command line chooses, and the inputs that it gives.
func (f *inputFlags) load(ctx context.Context, m *model) (*engine.Entry, tensors, error) {
	inputs, err := f.arrays() // Its keys can choose what is fed, whereas JSON needs the dtypes of the entry point.
	if err != nil {
		return nil, nil, err
	}
	given := slices.Sorted(maps.Keys(inputs))
	for _, assignment := range f.assignments {
		if name, _ := splitAssignment(assignment); name != "" && !slices.Contains(given, name) {
			given = append(given, name)
		}
	}
	entry, err := m.entry(ctx, given...)
	if err != nil {
		return nil, nil, err
	}
	if isJSON(f.file) {
		if inputs, err = readJSON(f.file, entry.Inputs); err != nil {
			return nil, nil, err
		}
	}
	if inputs, err = byPort(inputs, entry.Inputs, f.file); err != nil {
		return nil, nil, err
	}
	for _, assignment := range f.assignments {
		if err := f.assign(inputs, entry.Inputs, assignment); err != nil {
			return nil, nil, err
		}
	}
	return entry, inputs, nil
}

func isJSON(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// arrays returns those of the file, unless that is JSON.
func (f *inputFlags) arrays() (tensors, error) {
	if isJSON(f.file) {
		return tensors{}, nil
	}
	if strings.EqualFold(filepath.Ext(f.file), ".npy") {
		return nil, fmt.Errorf("%s holds one array with no name; give it as --input NAME=@%[1]s", f.file)
	}
	return readNPZ(f.file)
}

// readNPZ returns the arrays of a file, or none if the path is "".
func readNPZ(path string) (tensors, error) {
	if path == "" {
		return tensors{}, nil
	}
	data, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	arrays, err := tensor.ReadNPZ(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return arrays, nil
}

func readJSON(path string, ports []format.Port) (tensors, error) {
	data, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	inputs, err := tensorio.ParseJSONObject(string(userfile.Text(data)), func(key string) (tensor.DType, error) {
		port, err := inputPort(ports, key)
		if err != nil {
			return 0, err
		}
		return port.Type.DType, nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return inputs, nil
}

// byPort checks the tensors of a file, and files each under its port's own name.
func byPort(inputs tensors, ports []format.Port, path string) (tensors, error) {
	checked := tensors{}
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		port, err := inputPort(ports, key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err := put(checked, port, inputs[key], path); err != nil {
			return nil, err
		}
	}
	return checked, nil
}

// splitAssignment reads NAME=VALUE, or a VALUE alone.
func splitAssignment(assignment string) (name, value string) {
	name, value, ok := strings.Cut(assignment, "=")
	if !ok || strings.IndexAny(name, `@["{`) == 0 {
		return "", assignment
	}
	return name, value
}

func (f *inputFlags) assign(inputs tensors, ports []format.Port, assignment string) error {
	name, value := splitAssignment(assignment)
	if name == "" && len(ports) != 1 {
		return fmt.Errorf("--input %.40q must begin with NAME=; %s", assignment, listInputs(ports))
	} else if name == "" {
		name = ports[0].Name
	}
	port, err := inputPort(ports, name)
	if err != nil {
		return err
	}
	path, isFile := strings.CutPrefix(value, "@")
	if !isFile {
		t, err := tensorio.ParseJSON(value, port.Type.DType)
		if err != nil {
			return fmt.Errorf("input %q: %w%s", name, err, fileHint(value))
		}
		return put(inputs, port, t, "--input")
	}
	data, err := userfile.Read(path)
	if err != nil {
		return fmt.Errorf("input %q: %w", name, err)
	}
	t, err := tensorio.DecodeFile(path, data, port.Type, f.scaling)
	if err != nil {
		return fmt.Errorf("input %q: %s: %w", name, path, err)
	}
	return put(inputs, port, t, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func fileHint(value string) string {
	if !exists(value) {
		return ""
	}
	return fmt.Sprintf("; to read that file, write @%s", value)
}

// put adds t to inputs if it fits port. The origin is where the user gave it.
func put(inputs tensors, port *format.Port, t *tensor.Tensor, origin string) error {
	if inputs[port.Name] != nil {
		return fmt.Errorf("input %q is given twice", port.Name)
	}
	if port.Type.Admits(t) {
		inputs[port.Name] = t
		return nil
	}
	message := fmt.Sprintf("input %q must be %s, but %s has %s", port.Name, engine.Describe(port.Type), origin, describeTensor(t))
	if want := port.Type.DType; t.DType() != want && want != tensor.String && t.DType() != tensor.String {
		message += fmt.Sprintf("; convert it with astype(%q)", want)
	} else if port.Type.Admits(t.Reshape(slices.Concat([]int{1}, t.Shape())...)) {
		message += "; add an axis in front, for the batch"
	}
	return errors.New(message)
}

func inputPort(ports []format.Port, name string) (*format.Port, error) {
	if port := portdata.Find(ports, name); port != nil {
		return port, nil
	}
	return nil, fmt.Errorf("there is no input %q; %s", name, listInputs(ports))
}

func listInputs(ports []format.Port) string {
	if len(ports) == 0 {
		return "the model takes none"
	}
	return "the inputs are " + listPorts(ports)
}

func listPorts(ports []format.Port) string {
	texts := make([]string, len(ports))
	for i, port := range ports {
		texts[i] = fmt.Sprintf("%q %s", port.Name, engine.Describe(port.Type))
	}
	return strings.Join(texts, ", ")
}
