//go:build !unix && !windows

package storage

import (
	"io/fs"
	"os"
)

func changeTime(_ string, info fs.FileInfo) int64 { return info.ModTime().UnixNano() }

func lock(*os.File) {}

// isUnlocked cannot tell where there are no locks, so no cache counts as abandoned.
func isUnlocked(string) bool { return false }
