package main

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/record"
)

var update = flag.Bool("update", false, "add what is new to the records of the interface")

func TestRecordedFlags(t *testing.T) {
	root := rootCommand()
	addCompletions(root)
	record.Check(t, "../../api/command.txt", interfaceOf(root), *update)
}

// interfaceOf lists a command, its flags and its subcommands.
func interfaceOf(command *cobra.Command) []string {
	if command.Hidden {
		return nil
	}
	path := command.CommandPath()
	lines := []string{path}
	command.InitDefaultVersionFlag()
	command.Flags().VisitAll(func(f *pflag.Flag) {
		line := fmt.Sprintf("%s --%s", path, f.Name)
		if f.NoOptDefVal == "" {
			line += " " + cmp.Or(f.Value.Type(), "text")
		}
		lines = append(lines, fmt.Sprintf("%s, default %q", line, f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			lines = append(lines, fmt.Sprintf("%s needs --%s", path, f.Name))
		}
	})
	for _, subcommand := range command.Commands() {
		lines = append(lines, interfaceOf(subcommand)...)
	}
	return lines
}

func TestRecordedJSONKeys(t *testing.T) {
	printed := map[string]any{
		"bench": measurement{}, "diff": diffReport{}, "inspect": modelReport{}, "train": stepReport{}, "version": build{},
		"run": tensors{}, "grad": tensors{}, // Their keys are the model's.
	}
	var lines []string
	for _, command := range rootCommand().Commands() {
		value, known := printed[command.Name()]
		if known != (command.Flags().Lookup("json") != nil) {
			t.Errorf("%s needs both --json and a type in this test, or neither", command.Name())
		} else if shape := reflect.TypeOf(value); known && shape.Kind() == reflect.Struct {
			lines = append(lines, keysOf(command.CommandPath()+" --json ", shape)...)
		}
	}
	record.Check(t, "../../api/json.txt", lines, *update)
}

// keysOf lists the path of each value within one of type t, with what JSON makes of that.
func keysOf(path string, t reflect.Type) (lines []string) {
	switch t.Kind() {
	case reflect.Pointer:
		return keysOf(path, t.Elem())
	case reflect.Slice:
		return keysOf(path+"[]", t.Elem())
	case reflect.Map:
		return keysOf(path+".*", t.Elem())
	case reflect.Float32, reflect.Float64:
		return []string{path + " number"}
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return []string{path + " integer"}
	case reflect.Struct:
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && key == "" {
				lines = append(lines, keysOf(path, field.Type)...)
			} else if field.IsExported() && key != "-" {
				lines = append(lines, keysOf(path+"."+cmp.Or(key, field.Name), field.Type)...)
			}
		}
		return lines
	}
	return []string{path + " " + t.Kind().String()}
}
