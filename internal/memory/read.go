package memory

import "io"

// Available returns the least of physical memory, the cgroup's limit, and the process's own limits.
func Available() int64 { return int64(available()) }

// Read returns the next size bytes of r in a new block.
func Read(r io.Reader, size int) (*Block, error) {
	block, err := Allocate(size)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, block.Bytes()); err != nil {
		block.Free()
		return nil, err
	}
	return block, nil
}
