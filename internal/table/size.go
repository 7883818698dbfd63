package table

// ByteSize returns the memory that t takes, some of which it may share with the table that it was made from.
func (t *Table) ByteSize() (size int64) {
	for _, l := range t.layers {
		size += int64(cap(l.records)) + 8*int64(len(l.slots))
	}
	return size
}
