package storage

import (
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// basicInfo is FILE_BASIC_INFO.
type basicInfo struct {
	created, _, _, changed windows.Filetime
	_                      uint64
}

// changeTime returns when a file was last made or written. A copy keeps the ModTime of its source.
func changeTime(name string, info fs.FileInfo) int64 {
	file, err := openShared(name, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return info.ModTime().UnixNano()
	}
	defer windows.CloseHandle(file)
	var times basicInfo
	if windows.GetFileInformationByHandleEx(file, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times))) != nil {
		return info.ModTime().UnixNano()
	}
	return max(times.created.Nanoseconds(), times.changed.Nanoseconds(), info.ModTime().UnixNano())
}

// lock has nothing to do: while a folder is open, nobody may delete it.
func lock(*os.File) {}

func isUnlocked(dir string) bool {
	folder, err := openShared(dir, windows.DELETE)
	return err == nil && windows.CloseHandle(folder) == nil
}

// openShared opens a file or a folder without getting in the way of others.
func openShared(name string, access uint32) (windows.Handle, error) {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return 0, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(wide, access, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}
