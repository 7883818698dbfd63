package ops

import "github.com/skerry-ml/skerry/internal/ir"

// The opcodes that passes and devices know by name. Integer arguments (axes, shapes, indices) take
// int32 or int64, negative axes count from the end, and attributes are in braces.

// Elementwise ops of one argument.
const (
	Abs        ir.Opcode = "abs"
	Neg        ir.Opcode = "neg"
	Exp        ir.Opcode = "exp"
	Log        ir.Opcode = "log"
	Sqrt       ir.Opcode = "sqrt"
	Rsqrt      ir.Opcode = "rsqrt"
	Reciprocal ir.Opcode = "reciprocal"
	Floor      ir.Opcode = "floor"
	Ceil       ir.Opcode = "ceil"
	Round      ir.Opcode = "round" // Ties go to even.
	Tanh       ir.Opcode = "tanh"
	Sigmoid    ir.Opcode = "sigmoid"
	Erf        ir.Opcode = "erf"
	Erfc       ir.Opcode = "erfc"
	Not        ir.Opcode = "not"
	Cast       ir.Opcode = "cast" // (x) {dtype}
)

// Elementwise ops whose arguments broadcast as NumPy's do. Relu is Maximum with a zero.
const (
	Add          ir.Opcode = "add"
	Sub          ir.Opcode = "sub"
	Mul          ir.Opcode = "mul"
	Div          ir.Opcode = "div" // Integers truncate.
	Pow          ir.Opcode = "pow"
	Maximum      ir.Opcode = "maximum" // A NaN on either side wins.
	Minimum      ir.Opcode = "minimum"
	Equal        ir.Opcode = "equal"
	NotEqual     ir.Opcode = "not_equal"
	Less         ir.Opcode = "less"
	LessEqual    ir.Opcode = "less_equal"
	Greater      ir.Opcode = "greater"
	GreaterEqual ir.Opcode = "greater_equal"
	And          ir.Opcode = "and" // Logical on bools, bitwise on integers.
	Or           ir.Opcode = "or"
	Select       ir.Opcode = "select" // (condition, then, otherwise)
)

// Ops on shapes, and ops that move elements of any dtype.
const (
	ShapeOf      ir.Opcode = "shape_of"      // (x) {dtype}
	EnsureShape  ir.Opcode = "ensure_shape"  // (x) {types}: x, which must also have that one type.
	Reshape      ir.Opcode = "reshape"       // (x, shape); one size may be -1.
	ExpandDims   ir.Opcode = "expand_dims"   // (x, axis)
	Squeeze      ir.Opcode = "squeeze"       // (x) {axes}; with no axes, all of size 1.
	Transpose    ir.Opcode = "transpose"     // (x, permutation)
	Broadcast    ir.Opcode = "broadcast"     // (x, shape)
	Tile         ir.Opcode = "tile"          // (x, multiples)
	Concat       ir.Opcode = "concat"        // (axis, xs...)
	Split        ir.Opcode = "split"         // (axis, x[, sizes]) {count}; equal parts without sizes.
	Slice        ir.Opcode = "slice"         // (x, begin, size); a size of -1 takes the rest.
	StridedSlice ir.Opcode = "strided_slice" // (x, begin, end, strides) with TensorFlow's five masks.
	Pad          ir.Opcode = "pad"           // (x, paddings, value) {mode: constant, reflect or symmetric}
	Gather       ir.Opcode = "gather"        // (x, indices, axis) {batch_dims}; an index out of range fails.
)

// Reductions take (x, axes) {keep_dims}. On bools, ReduceMin is "all" and ReduceMax is "any".
const (
	ReduceSum  ir.Opcode = "reduce_sum"
	ReduceMean ir.Opcode = "reduce_mean"
	ReduceProd ir.Opcode = "reduce_prod"
	ReduceMax  ir.Opcode = "reduce_max"
	ReduceMin  ir.Opcode = "reduce_min"
)

// Network ops. Those with a window take x as [batch, spatial axes..., channels], and {strides,
// dilations, padding, pads}: an entry per spatial axis (dilations may be absent), "valid", "same"
// or "explicit", and for the last a before and an after per spatial axis.
const (
	MatMul     ir.Opcode = "matmul"      // (a, b) {transpose_a, transpose_b}; leading axes broadcast.
	Einsum     ir.Opcode = "einsum"      // (xs...) {equation}
	Softmax    ir.Opcode = "softmax"     // (x), along the last axis.
	LogSoftmax ir.Opcode = "log_softmax" // (x), along the last axis.
	Conv       ir.Opcode = "conv"        // (x, filter[spatial axes..., channels/groups, outputs]); depthwise too.
	MaxPool    ir.Opcode = "max_pool"    // (x) {window}
	AvgPool    ir.Opcode = "avg_pool"    // (x) {window}; padding is not counted.
)

// Control flow and state.
const (
	If             ir.Opcode = "if"              // (bool scalar), regions then and else.
	Case           ir.Opcode = "case"            // (index), a region per branch; out of range takes the last.
	While          ir.Opcode = "while"           // (initial values...), regions condition and body.
	Variable       ir.Opcode = "variable"        // () {name, types, initial}: a handle; initial may be absent.
	ReadVariable   ir.Opcode = "read_variable"   // (handle) {dtype}
	AssignVariable ir.Opcode = "assign_variable" // (handle, value)
)
