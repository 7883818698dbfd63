package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/linalg"
	"github.com/skerry-ml/skerry/tensor"
)

// Linear algebra on the matrices that the last two axes hold; see package linalg.
const (
	Cholesky       ir.Opcode = "cholesky"        // (a)
	LogDeterminant ir.Opcode = "log_determinant" // (a): the sign and the logarithm.
	QR             ir.Opcode = "qr"              // (a) {full_matrices}: Q and R.
	// Solve is (a, b) {part}: the x for which a·x = b. Leading axes broadcast. The part of a that it
	// reads is all, lower or upper. With all, a singular matrix fails.
	Solve ir.Opcode = "solve"
)

func linalgDefs() []Def {
	return onTensors(
		matrixDef(Cholesky, 1, inferCholesky, evalCholesky[float64], evalCholesky[complex128]).withGrad(choleskyGrad),
		matrixDef(LogDeterminant, 1, inferLogDeterminant, evalLogDeterminant[float64], evalLogDeterminant[complex128]).withGrad(logDeterminantGrad),
		matrixDef(QR, 1, inferQR, evalQR[float64], evalQR[complex128]).withGrad(qrGrad),
		matrixDef(Solve, 2, inferSolve, evalSolve[float64], evalSolve[complex128]).withGrad(solveGrad),
	)
}

// matrixDef defines an op by its evaluations of the matrices at one position of the leading axes.
func matrixDef(code ir.Opcode, args int, rule typeRule, floats, complexes func(c *Call, position int) error) Def {
	atEachPosition := func(eval func(*Call, int) error) func(*Call) error {
		return unlessEmpty(func(c *Call) error {
			leading := max(len(c.In(0).Shape()), len(c.In(args-1).Shape())) - 2
			for position := range intmath.Product(c.Out(0).Shape()[:leading]) {
				if err := eval(c, position); err != nil || c.Context().Err() != nil {
					return cmp.Or(c.Context().Err(), err)
				}
			}
			return nil
		})
	}
	k := kernels{floats: atEachPosition(floats), complexes: atEachPosition(complexes)}
	return Def{Code: code, Args: args, Eval: k.by(0), Infer: checked(rule, func(op *ir.Op) error {
		a := op.Args[0]
		_, square := a.Type.Dim(-1).Merge(a.Type.Dim(-2))
		return cmp.Or(wantClass("the matrices", a, k.class()), wantSameDType(op.Args...),
			wantMinRank("the matrices", a, 2), wantMinRank("the matrices", lastOf(op.Args), 2),
			want(square || code == QR, "the matrices must be square, but are %v", a.Type))
	})}
}

// withMatrices returns t with other sizes in the place of its last two.
func withMatrices(t ir.Type, sizes ...ir.Dim) ir.Type {
	if t.Unranked {
		return t
	}
	return t.WithDims(slices.Concat(t.Dims[:t.Rank()-2], sizes)...)
}

// matrixAt returns a copy of one of t's matrices.
func matrixAt[W linalg.Number](t *tensor.Tensor, position int) linalg.Matrix[W] {
	sizes := t.Shape()[len(t.Shape())-2:]
	m := linalg.New[W](sizes[0], sizes[1])
	load(m.Data, t, position*len(m.Data))
	return m
}

func storeAt[W linalg.Number](t *tensor.Tensor, position int, values ...W) {
	store(t, position*len(values), values)
}

func inferCholesky(op *ir.Op) ([]ir.Type, error) { return one(op.Args[0].Type) }

func evalCholesky[W linalg.Number](c *Call, position int) error {
	a := matrixAt[W](c.In(0), position)
	linalg.Cholesky(c.Context(), a)
	storeAt(c.Out(0), position, a.Data...)
	return nil
}

func inferLogDeterminant(op *ir.Op) ([]ir.Type, error) {
	t := withMatrices(op.Args[0].Type)
	return []ir.Type{t, t}, nil
}

func evalLogDeterminant[W linalg.Number](c *Call, position int) error {
	sign, log := linalg.LogDeterminant(c.Context(), matrixAt[W](c.In(0), position))
	storeAt(c.Out(0), position, sign)
	storeAt(c.Out(1), position, log)
	return nil
}

func inferQR(op *ir.Op) ([]ir.Type, error) {
	a := op.Args[0].Type
	rows, columns := a.Dim(-2), a.Dim(-1)
	inner := ir.Unknown
	switch {
	case op.Attrs.Bool("full_matrices") || rows.Same(columns) || exceeds(columns, rows):
		inner = rows
	case exceeds(rows, columns):
		inner = columns
	}
	return []ir.Type{withMatrices(a, rows, inner), withMatrices(a, inner, columns)}, nil
}

func evalQR[W linalg.Number](c *Call, position int) error {
	a, inner := matrixAt[W](c.In(0), position), lastOf(c.Out(0).Shape())
	storeAt(c.Out(0), position, linalg.QR(c.Context(), a, inner).Data...)
	storeAt(c.Out(1), position, a.Data[:inner*a.Columns]...)
	return nil
}

func inferSolve(op *ir.Op) ([]ir.Type, error) {
	a, b := op.Args[0].Type, op.Args[1].Type
	size, fits := a.Dim(-1).Merge(b.Dim(-2))
	t, err := broadcastType(a.DType, []*ir.Value{{Type: withMatrices(a)}, {Type: withMatrices(b)}})
	if !t.Unranked {
		t = t.WithDims(slices.Concat(t.Dims, []ir.Dim{size, b.Dim(-1)})...)
	}
	return []ir.Type{t}, cmp.Or(wantChoice(op, "part", "all", "lower", "upper"), err,
		want(fits, "the matrices %v and the right-hand sides %v must have as many rows", a, b))
}

func evalSolve[W linalg.Number](c *Call, position int) error {
	leading := func(t *tensor.Tensor) []int { return t.Shape()[:len(t.Shape())-2] }
	operand := func(t *tensor.Tensor) linalg.Matrix[W] {
		return matrixAt[W](t, spreadOf(leading(t), leading(c.Out(0))).source(position))
	}
	a, b := operand(c.In(0)), operand(c.In(1))
	if part := c.Op.Attrs.Text("part"); part != "all" {
		linalg.SolveTriangular(c.Context(), a, b, part == "lower")
	} else if !linalg.Solve(c.Context(), a, b) {
		return fault.Invalid("matrix %d has no inverse", position)
	}
	storeAt(c.Out(0), position, b.Data...)
	return nil
}
