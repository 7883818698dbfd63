//go:build !windows

#include "textflag.h"

// No processor has lines shorter than 16 bytes.
// func publish(start, end uintptr)
TEXT ·publish(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD end+8(FP), R1
	MOVD R0, R2
clean:
	DC   CVAU, R2
	ADD  $16, R2
	CMP  R1, R2
	BLO  clean
	DSB  $11
invalidate:
	WORD $0xd50b7520 // IC IVAU, R0
	ADD  $16, R0
	CMP  R1, R0
	BLO  invalidate
	DSB  $11
	ISB  $15
	RET
