// Not NOSPLIT: the stack check is where the collector can stop a loop of calls.
// func call(entry uintptr, frame unsafe.Pointer)
TEXT ·call(SB), 0, $8-16
	MOVQ entry+0(FP), AX
	MOVQ frame+8(FP), DI
	CALL AX
	RET
