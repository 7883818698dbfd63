//go:build unix

package storage

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// changeTime returns the time of the last write, which unlike ModTime no copying tool can set back.
func changeTime(name string, info fs.FileInfo) int64 {
	var stat unix.Stat_t
	if unix.Stat(name, &stat) != nil {
		return info.ModTime().UnixNano()
	}
	return stat.Ctim.Nano()
}

// lock marks a folder as in use, until this process closes it or ends.
func lock(folder *os.File) { tryLock(folder) }

func isUnlocked(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	return tryLock(folder)
}

func tryLock(folder *os.File) bool {
	return unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}
