package schema

// The slots of the fields that place tensors' data in other files.
const (
	modelExternalGroups, modelExternalBuffers = 8, 9

	groupName = 0

	externalID, externalGroup, externalOffset, externalSize, externalPacking = 0, 1, 2, 3, 4
)

// An External is a range of another file, whose name counts from the model's folder.
type External struct {
	File         string
	Offset, Size uint64
	IsPacked     bool // It is laid out for some accelerator.
}

// externals returns the model's ranges by their IDs.
func (d *decoder) externals(root table) map[int]*External {
	files := tables(root, modelExternalGroups, func(t table) string { return t.text(groupName) })
	byID := map[int]*External{}
	for _, t := range tables(root, modelExternalBuffers, func(t table) table { return t }) {
		packing := t.text(externalPacking)
		byID[t.int32(externalID)] = &External{
			File:   entry(d, "external file", files, t.int32(externalGroup)),
			Offset: uint64(t.int64(externalOffset)), Size: uint64(t.int64(externalSize)),
			IsPacked: packing != "" && packing != "unpacked",
		}
	}
	return byID
}
