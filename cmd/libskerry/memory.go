package main

// #include "private.h"
import "C"

import (
	"embed"
	"unsafe"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
)

type cHeap struct{}

// Allocate avoids C.malloc, with which cgo ends the process when memory runs out.
func (cHeap) Allocate(size int) unsafe.Pointer { return C.calloc(C.size_t(size), 1) }

func (cHeap) Free(block unsafe.Pointer) { C.free(block) }

// Go's build cache would otherwise miss a change to the headers, which lie in another folder.
//
//go:embed include
var _ embed.FS

// This does not compile for a platform on which package abi and the headers lay a struct out differently.
func _(ours abi.Tensor, theirs C.TfLiteTensor) {
	var mustBeZero [1]struct{}
	_ = mustBeZero[unsafe.Sizeof(ours)-unsafe.Sizeof(theirs)]
	_ = mustBeZero[unsafe.Offsetof(ours.Bytes)-unsafe.Offsetof(theirs.bytes)]
	_ = mustBeZero[unsafe.Offsetof(ours.IsVariable)-unsafe.Offsetof(theirs.is_variable)]
	_ = mustBeZero[unsafe.Offsetof(ours.Quantization)-unsafe.Offsetof(theirs.quantization)]
	_ = mustBeZero[unsafe.Sizeof(abi.Affine{})-C.sizeof_TfLiteAffineQuantization]
	_ = mustBeZero[abi.FirstSignature-C.kFirstSignature]
	_ = mustBeZero[unsafe.Sizeof(abi.Entry{})-C.sizeof_Entry]
	_ = mustBeZero[unsafe.Sizeof(abi.Directory{})-C.sizeof_Directory]
}
