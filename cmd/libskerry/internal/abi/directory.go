package abi

import "structs"

// A Directory lets C count, name and find an interpreter's tensors with no call into Go.
type Directory struct {
	_              structs.HostLayout
	SignatureCount int32
	VariableCount  int32
	Entries        *Entry // See OwnEntry.
	Variables      *int32 // The indices of the variable tensors.
}

// The places of a directory's entries.
const (
	OwnEntry       = iota // The interpreter's own.
	KeylessEntry          // What a signature runner with no key runs.
	FirstSignature        // The other signatures follow.
)

// An Entry is what can be invoked.
type Entry struct {
	_               structs.HostLayout
	Key             *byte
	Inputs, Outputs Ports
}

// Ports are inputs or outputs, as three arrays of Count elements.
type Ports struct {
	_       structs.HostLayout
	Count   int32
	Indices *int32
	Keys    **byte
	Tensors **Tensor
}
