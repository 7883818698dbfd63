package train_test

import (
	"context"
	"fmt"
	"math"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
	"github.com/skerry-ml/skerry/train"
)

func ExampleTape() {
	ctx, tape := context.Background(), train.NewTape()
	x := tape.Watch(tensor.Scalar(float32(2)))
	power := x
	for values := []float32{0}; values[0] < 10; values, _ = tensor.Values[float32](power.Tensor()) {
		var err error
		power, err = tape.Mul(ctx, power, x)
		check(err)
	}
	gradients, err := tape.Gradient(ctx, power, x)
	check(err)
	fmt.Println(power.Tensor(), gradients[0].Tensor()) // x⁴ and 4x³.
	// Output: float32[] 16 float32[] 32
}

func ExampleTape_WatchVariable() {
	ctx, tape := context.Background(), train.NewTape()
	model, err := skerry.Open(ctx, "../testdata/ranker", skerry.NoWinograd()) // Convolutions then round as little as they can.
	check(err)
	defer model.Close()
	rank, err := model.Signature(ctx, "")
	check(err)

	weights, err := tape.WatchVariable(ctx, rank, "Variable")
	check(err)
	out, err := tape.Call(ctx, rank, train.Values{"ids": train.Constant(tensor.Of([]int32{0, 1, 1, 3}, 2, 2))})
	check(err)
	total, err := tape.Sum(ctx, out["score"])
	check(err)
	gradients, err := tape.Gradient(ctx, total, weights)
	check(err)
	fmt.Println(gradients[0].Tensor()) // How often each id came.
	// Output: float32[4] [1 2 0 1]
}

func ExampleTape_Loss() {
	ctx, tape := context.Background(), train.NewTape()
	label, guess := train.Constant(tensor.Of([]float32{1, 0}, 1, 2)), tape.Watch(tensor.Of([]float32{0.5, 0.5}, 1, 2))
	asOneClass, err := tape.Loss(ctx, train.CategoricalCrossEntropy(), label, guess)
	check(err)
	asTwoFacts, err := tape.Loss(ctx, train.BinaryCrossEntropy(), label, guess)
	check(err)
	both, err := tape.Add(ctx, asOneClass, asTwoFacts)
	check(err)
	values, err := tensor.Values[float32](both.Tensor())
	check(err)
	fmt.Printf("%.3f\n", values[0]) // Twice ln 2.
	// Output: 1.386
}

func ExampleTape_Custom() {
	ctx, tape, angle := context.Background(), train.NewTape(), math.Pi/3
	x := tape.Watch(tensor.Scalar(angle))
	sine := tape.Custom(tensor.Scalar(math.Sin(angle)), []*train.Value{x}, func(cotangent *tensor.Tensor) ([]*tensor.Tensor, error) {
		weight, err := tensor.Values[float64](cotangent)
		if err != nil {
			return nil, err
		}
		return []*tensor.Tensor{tensor.Scalar(weight[0] * math.Cos(angle))}, nil
	})
	gradients, err := tape.Gradient(ctx, sine, x)
	check(err)
	values, err := tensor.Values[float64](gradients[0].Tensor())
	check(err)
	fmt.Printf("%.3f\n", values[0])
	// Output: 0.500
}

func ExampleNewPersistentTape() {
	ctx, tape := context.Background(), train.NewPersistentTape()
	x := tape.Watch(tensor.Scalar(float32(3)))
	square, err := tape.Mul(ctx, x, x)
	check(err)
	first, err := tape.Gradient(ctx, square, x)
	check(err)
	second, err := tape.Gradient(ctx, first[0], x)
	check(err)
	fmt.Println(first[0].Tensor(), second[0].Tensor())
	// Output: float32[] 6 float32[] 2
}
