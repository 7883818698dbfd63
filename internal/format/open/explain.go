package open

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
)

const (
	exportKeras      = `in Python, export a SavedModel from it with keras.models.load_model(file).export("folder")`
	exportCheckpoint = "restore it in TensorFlow, with the code or the .meta graph that wrote it, and export a SavedModel"
	unpack           = "unpack it, and name the folder that holds saved_model.pb, or the .pb or .tflite file"
	download         = "if it was downloaded, fetch the raw file instead of the page about it"
)

// foreign lists what people take for a model, by the bytes that give it away.
var foreign = []struct {
	offset       int
	magic        string
	what, remedy string
}{
	{0, "\x89HDF\r\n\x1a\n", "a Keras .h5 file", exportKeras},
	{30, "metadata.json", "a Keras .keras file", exportKeras}, // The first name in the zip archive.
	{0, "PK\x03\x04", "a zip archive", unpack},
	{0, "\x1f\x8b", "a gzip archive", unpack},
	{0, "BZh", "a bzip2 archive", unpack},
	{0, "\xfd7zXZ\x00", "an xz archive", unpack},
	{0, "\x28\xb5\x2f\xfd", "a zstd archive", unpack},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", unpack},
	{257, "ustar", "a tar archive", unpack},
	{-8, "\x57\xfb\x80\x8b\x24\x75\x47\xdb", "a checkpoint, which has weights but no graph", exportCheckpoint},
}

var webPageStart = regexp.MustCompile(`^\s*(?i:<!doctype|<html)`)

// savedModelPart matches the names that a SavedModel has beside its graph.
var savedModelPart = regexp.MustCompile(`(^|[/\\])(fingerprint\.pb|keras_metadata\.pb|variables\.(index|data-\d+-of-\d+))$`)

func explainPart(name string) error {
	return fault.Invalid("%s is only a part of a SavedModel; name the folder that holds saved_model.pb", name)
}

// explainForeign names a file of a kind that Skerry does not read, or returns nil.
func explainForeign(file folder.File) error {
	if savedModelPart.MatchString(file.Name) {
		return explainPart(file.Name)
	}
	for _, kind := range foreign {
		offset := kind.offset
		if offset < 0 {
			offset += len(file.Bytes)
		}
		if 0 <= offset && offset < len(file.Bytes) && bytes.HasPrefix(file.Bytes[offset:], []byte(kind.magic)) {
			return fault.Unsupported("%s is %s; %s", file.Name, kind.what, kind.remedy)
		}
	}
	switch {
	case webPageStart.Match(file.Bytes):
		return fault.Unsupported("%s is a web page; %s", file.Name, download)
	case strings.HasSuffix(file.Name, ".meta"):
		return fault.Unsupported("%s is the graph of a training checkpoint; %s", file.Name, exportCheckpoint)
	case strings.HasSuffix(file.Name, ".onnx"):
		return fault.Unsupported("%s is an ONNX model; Skerry reads TensorFlow's formats", file.Name)
	}
	return nil
}

// explainFolder says why a folder is no model, and what in it may be one.
func explainFolder(dir *folder.Folder, entries []fs.DirEntry) error {
	here := dir.Path(".")
	switch {
	case dir.Has("variables.index"):
		return explainPart(here)
	case dir.Has("saved_model.cpb"):
		return fault.Unsupported("%s is a SavedModel in the chunked form; export it without experimental_image_format", here)
	case dir.Has("config.json") && dir.Has("model.weights.h5"):
		return fault.Unsupported("%s is an unpacked Keras .keras file; %s", here, exportKeras)
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case savedModelPart.MatchString(name):
		case savedModelIn(dir.Sub(name)) != "", path.Ext(name) == ".pb", path.Ext(name) == ".pbtxt", path.Ext(name) == ".tflite":
			return fault.Invalid("%s has no saved_model.pb; did you mean %s?", here, dir.Path(name))
		}
	}
	if dir.Has("checkpoint") {
		return fault.Unsupported("%s holds checkpoints, which have weights but no graph; %s", here, exportCheckpoint)
	}
	return fault.Invalid("%s has neither a saved_model.pb nor numbered versions; name a SavedModel's folder, a graph's file or a .tflite file", here)
}
