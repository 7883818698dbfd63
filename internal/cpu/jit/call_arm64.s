// Not NOSPLIT: the stack check is where the collector can stop a loop of calls.
// func call(entry uintptr, frame unsafe.Pointer)
TEXT ·call(SB), 0, $16-16
	MOVD entry+0(FP), R16
	MOVD frame+8(FP), R13
	CALL (R16)
	RET
