// Package kernel makes the inner loops of the CPU device. Each family has one narrow contract, a
// Spec and the Frame fields that it reads, and two forms side by side: machine code and plain Go.
// Packing, blocking and threads stay outside. Extents and strides are given at run time, so new
// shapes soon need no new code. Strides and offsets are in bytes.
package kernel

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/jit"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// A Spec is the part of a kernel's task that is fixed in its code. It must be comparable.
type Spec interface {
	emit(g *generator)
	run(f *Frame, p *interpreter)
}

// A Kernel is a Spec and a formula, ready to run.
type Kernel struct {
	code        *jit.Code // Nil if it runs in Go.
	spec        Spec
	interpreter *interpreter
}

// Run does the kernel's work on what f points at. It checks no bounds.
func (k *Kernel) Run(f *Frame) {
	if k.code != nil {
		k.code.Call(unsafe.Pointer(f))
	} else {
		k.spec.run(f, k.interpreter)
	}
}

// mostCode bounds the code of a library, which no budget counts. Kernels past it run in Go.
const mostCode = 256 << 20

// A Library makes kernels for one instruction set, each once. It is safe for concurrent use.
type Library struct {
	simd.ISA

	mutex     sync.Mutex
	kernels   map[key]*Kernel
	fallback  error
	codeBytes int
}

type key struct {
	spec    Spec
	formula string
	tail    int
}

// NewLibrary returns an empty library. Where the system forbids executable pages, it is one for simd.Portable.
func NewLibrary(isa simd.ISA) *Library {
	l := &Library{ISA: isa, kernels: map[key]*Kernel{}}
	if isa.NewEmitter != nil {
		if l.fallback = jit.Refusal(); l.fallback != nil {
			l.ISA = simd.Portable
		}
	}
	return l
}

// Kernel returns the kernel that does spec and stores its results through f, which must fit. Its
// rows are whole vectors, or else as much over that as columns is.
func (l *Library) Kernel(spec Spec, f *formula.Formula, columns int) *Kernel {
	key := key{spec, f.Key(), columns % l.Lanes}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if k := l.kernels[key]; k != nil {
		return k
	}
	k := &Kernel{spec: spec}
	if l.NewEmitter != nil && l.fallback == nil && l.codeBytes < mostCode {
		g := newGenerator(l.ISA, f, key.tail)
		spec.emit(g)
		code := g.Finish()
		k.code, l.fallback = jit.Load(code)
		l.codeBytes += max(len(code), os.Getpagesize())
	}
	if k.code == nil {
		k.interpreter = newInterpreter(l.ISA, f)
	}
	l.kernels[key] = k
	return k
}

// Len returns how many kernels have been made.
func (l *Library) Len() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.kernels)
}

// Warnings says so if kernels run in Go where machine code was expected.
func (l *Library) Warnings() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case l.fallback != nil:
		return []string{fmt.Sprintf("this system maps no generated code (%v), so slower Go kernels run", l.fallback)}
	case l.codeBytes >= mostCode:
		return []string{fmt.Sprintf("the model has needed %d MiB of generated code, so its further kernels are slower ones in Go", mostCode>>20)}
	}
	return nil
}

// Close frees the code of every kernel. None may run afterwards.
func (l *Library) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, k := range l.kernels {
		if k.code != nil {
			k.code.Free()
		}
	}
	clear(l.kernels)
}
