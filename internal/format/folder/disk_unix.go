//go:build unix

package folder

import "syscall"

// nonBlocking keeps a pipe that has just taken a file's place from blocking the open.
const nonBlocking = syscall.O_NONBLOCK
