package tflite

import (
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

// locate returns the file that holds a tensor's data, and gives the tensor that data if it lies outside the model's own.
func (s *source) locate(t *schema.Tensor) (folder.File, error) {
	external := t.External
	if external == nil || t.Unreadable != "" {
		return s.file, nil
	}
	file, err := s.folder.Load(external.File)
	if err != nil {
		return file, folder.ExplainMissing(err)
	}
	if size := uint64(len(file.Bytes)); external.Offset > size || external.Size > size-external.Offset {
		return file, file.Damaged("it has %d bytes, but the model wants %d from offset %d", size, external.Size, external.Offset)
	}
	t.Data, t.External = file.Bytes[external.Offset:][:external.Size], nil
	return file, nil
}
