//go:build !unix && !windows

package jit

import "errors"

func mapExecutable([]byte) (entry uintptr, free func(), err error) {
	return 0, nil, errors.ErrUnsupported
}
