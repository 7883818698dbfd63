package storage

import (
	"context"

	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
)

// Verify checks every checksum of the checkpoint in a version's folder, if it has one. Loading
// alone would leave out large tables, and tensors that no signature uses yet.
func Verify(ctx context.Context, dir string, followLinks bool) error {
	files := folder.OnDisk(dir, folder.Options{FollowLinks: followLinks})
	if !files.Has(checkpointPrefix + ".index") {
		return nil
	}
	defer files.Close()
	return files.Guard(func() error {
		checkpoint, err := bundle.Open(checkpointPrefix, files.Load)
		if err != nil {
			return err
		}
		return checkpoint.VerifyAll(ctx)
	})
}
