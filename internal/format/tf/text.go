package tf

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// OpenSavedModelText is OpenSavedModel for a saved_model.pbtxt.
func OpenSavedModelText(ctx context.Context, dir *folder.Folder, file folder.File, tags []string, custom translate.Table) (format.Source, error) {
	binary, err := fromText(dir, file, &pb.SavedModel{})
	if err != nil {
		return nil, err
	}
	return OpenSavedModel(ctx, dir, binary, tags, custom)
}

// OpenGraphText is OpenGraph for the text format.
func OpenGraphText(ctx context.Context, dir *folder.Folder, file folder.File, custom translate.Table) (format.Source, error) {
	binary, err := fromText(dir, file, &pb.Graph{})
	if err != nil {
		return nil, err
	}
	return OpenGraph(ctx, dir, binary, custom)
}

// fromText returns the binary form of a file that holds m in the text format, and frees that file.
func fromText(dir *folder.Folder, file folder.File, m proto.Message) (folder.File, error) {
	encoded, err := pb.FromText(userfile.Text(file.Bytes), m)
	if err != nil {
		return file, fault.Corrupt("%s is not in TensorFlow's text format, or is cut short: %v; "+
			"if it was edited, see that it is UTF-8, with plain quotes and spaces", file.Name, err)
	}
	return folder.File{Name: file.Name, Bytes: encoded}, dir.Drop(file)
}
