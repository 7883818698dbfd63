package train_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
	"github.com/skerry-ml/skerry/train"
)

// The ranker scores a pair of ids by the sum of their weights, which are 0.5, 1, 2 and 4.
func openRanker(ctx context.Context) (*skerry.Model, *skerry.Signature) {
	model, err := skerry.Open(ctx, "../testdata/ranker")
	check(err)
	signature, err := model.Signature(ctx, "")
	check(err)
	return model, signature
}

func ExampleTrainer() {
	ctx := context.Background()
	model, signature := openRanker(ctx)
	defer model.Close()
	folder, err := os.MkdirTemp("", "tuned")
	check(err)
	defer os.RemoveAll(folder)

	trainer, err := train.New(ctx, signature, train.MeanSquaredError(), train.SGD(0.25, 0), train.Seed(1))
	check(err)
	defer trainer.Close()
	pairs, scores := skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)}, tensor.Of([]float32{3.5, 4})
	check(trainer.Fit(ctx, pairs, scores, train.Epochs(3), train.Checkpoint(filepath.Join(folder, "run.npz"), 0),
		train.OnStep(func(p train.Progress) { fmt.Println("epoch", p.Epoch(), "loss", p.Loss()) })))
	fmt.Println(model.Run(ctx, pairs))
	check(trainer.Save(ctx, filepath.Join(folder, "ranker")))
	// Output:
	// epoch 1 loss 4
	// epoch 2 loss 1
	// epoch 3 loss 0.25
	// map[score:float32[2] [3.25 4.25]] <nil>
}

func ExampleValidationSplit() {
	ctx := context.Background()
	model, signature := openRanker(ctx)
	defer model.Close()
	trainer, err := train.New(ctx, signature, train.MeanAbsoluteError(), train.SGD(0.25, 0))
	check(err)
	defer trainer.Close()

	pairs, scores := skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3, 0, 1}, 3, 2)}, tensor.Of([]float32{3.5, 4, 3.5})
	check(trainer.Fit(ctx, pairs, scores, train.BatchSize(1), train.NoShuffle(), train.ValidationSplit(0.25),
		train.OnStep(func(p train.Progress) {
			if loss, ok := p.ValidationLoss(); ok {
				step, last := p.Step()
				fmt.Printf("after step %d of %d, the last pair is off by %v\n", step, last, loss)
			}
		})))
	// Output: after step 2 of 2, the last pair is off by 1.5
}

func ExampleVariables() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/model")
	check(err)
	defer model.Close()
	signature, err := model.Signature(ctx, "")
	check(err)

	// It has several outputs, and only the weights of its last layer should learn.
	trainer, err := train.New(ctx, signature, train.SparseCategoricalCrossEntropy().FromLogits(), train.AdamW(1e-3, 0.004),
		train.Prediction("logits"), train.Variables("head*"), train.Freeze("*bias"))
	check(err)
	defer trainer.Close()
	fmt.Println(trainer.Variables())
	// Output: [head_kernel]
}

func ExampleClipValue() {
	ctx := context.Background()
	model, _ := openRanker(ctx)
	defer model.Close()

	// A wild label would move each of the four weights by 100. Each way of clipping makes that 1.
	ids := skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)}
	for _, clipping := range []train.Option{train.ClipValue(1), train.ClipNorm(2), train.ClipGlobalNorm(2)} {
		stream := model.NewStream() // It has variables of its own.
		signature, err := stream.Signature(ctx, "")
		check(err)
		trainer, err := train.New(ctx, signature, train.MeanSquaredError(), train.SGD(1, 0), clipping)
		check(err)
		_, err = trainer.Step(ctx, ids, tensor.Of([]float32{101.5, 106}))
		check(err)
		check(trainer.Close())
		out, err := stream.Run(ctx, ids)
		check(err)
		scores, err := tensor.Values[float32](out["score"])
		check(err)
		fmt.Printf("%.2f\n", scores)
	}
	// Output:
	// [3.50 8.00]
	// [3.50 8.00]
	// [3.50 8.00]
}

func ExampleAdam() {
	ctx := context.Background()
	model, signature := openRanker(ctx)
	defer model.Close()
	trainer, err := train.New(ctx, signature, train.Huber(), train.Adam(0.25))
	check(err)
	defer trainer.Close()

	for range 3 { // While the gradient stays the same, each weight moves by the learning rate.
		loss, err := trainer.Step(ctx, skerry.Tensors{"ids": tensor.Of([]int32{0, 1}, 1, 2)}, tensor.Of([]float32{5}))
		check(err)
		fmt.Printf("%.2f\n", loss)
	}
	// Output:
	// 3.00
	// 2.50
	// 2.00
}
