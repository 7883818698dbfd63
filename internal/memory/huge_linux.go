package memory

import "golang.org/x/sys/unix"

// preferHugePages spares the TLB, and the page faults of a first touch.
func preferHugePages(bytes []byte) { _ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) }
