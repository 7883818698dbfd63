package settings

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// ReadProto fills m from a file in protobuf's text format. An unknown field is an error.
func ReadProto(path string, m proto.Message) error {
	data, err := userfile.ReadAtMost(path, limits.SettingsBytes)
	if err != nil {
		return err
	}
	if err := prototext.Unmarshal(userfile.Text(data), m); err != nil {
		return fault.Invalid(`cannot read %s: %w; write protobuf's text format, as in name: "value", `+
			`in UTF-8, with plain quotes and spaces, and / in paths`, path, err)
	}
	if _, holdsPEM := m.(*pb.SSLConfig); holdsPEM {
		return nil
	}
	return refuseEscapes(path, m)
}

// refuseEscapes fails on a Windows path such as "D:\tf\ranker", which parses, but as a tab and a carriage return.
func refuseEscapes(path string, m proto.Message) error {
	return protorange.Range(m.ProtoReflect(), func(values protopath.Values) error {
		if text, ok := values.Index(-1).Value.Interface().(string); ok && strings.ContainsFunc(text, unicode.IsControl) {
			return fault.Invalid(`cannot read %s: %q has a control character, as a backslash makes one; write / in paths`, path, text)
		}
		return nil
	})
}

// ReadAs reads a file into m, and converts that. An error in either names the file.
func ReadAs[M proto.Message, T any](path string, m M, convert func(M) (T, error)) (result T, err error) {
	if err := ReadProto(path, m); err != nil {
		return result, err
	}
	if result, err = convert(m); err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// ReadFile takes a file in protobuf's text format, whose fields are the flags.
func (s *Settings) ReadFile(path string) error {
	message, err := messageOf(s.all())
	if err == nil {
		err = ReadProto(path, message)
	}
	if err != nil {
		return err
	}
	for field, value := range message.Range {
		if err := s.Offer(string(field.Name()), value.String(), path); err != nil {
			return err
		}
	}
	return nil
}

// messageOf returns an empty message with a field for each flag.
func messageOf(flags []*pflag.Flag) (*dynamicpb.Message, error) {
	message := &descriptorpb.DescriptorProto{Name: new("Settings")}
	for i, f := range flags {
		message.Field = append(message.Field, &descriptorpb.FieldDescriptorProto{
			Name: new(key(f.Name)), Number: new(int32(i + 1)), Type: fieldType(f).Enum(),
		})
	}
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: new("settings.proto"), MessageType: []*descriptorpb.DescriptorProto{message},
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("the flags make no message: %w", err)
	}
	return dynamicpb.NewMessage(file.Messages().Get(0)), nil
}

func fieldType(f *pflag.Flag) descriptorpb.FieldDescriptorProto_Type {
	switch f.Value.Type() {
	case "bool":
		return descriptorpb.FieldDescriptorProto_TYPE_BOOL
	case "int", "int64", "uint16":
		return descriptorpb.FieldDescriptorProto_TYPE_INT64
	case "float64":
		return descriptorpb.FieldDescriptorProto_TYPE_DOUBLE
	}
	return descriptorpb.FieldDescriptorProto_TYPE_STRING
}

// literal returns a flag's value as a file spells it.
func literal(f *pflag.Flag) string {
	if fieldType(f) == descriptorpb.FieldDescriptorProto_TYPE_STRING {
		return strconv.Quote(f.Value.String())
	}
	return f.Value.String()
}
