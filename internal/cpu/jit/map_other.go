//go:build !unix

package jit

import "errors"

func mapExecutable([]byte) (entry uintptr, free func(), err error) {
	return 0, nil, errors.ErrUnsupported
}
