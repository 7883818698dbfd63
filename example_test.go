package skerry_test

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

func Example() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/ranker", skerry.Threads(2))
	check(err)
	defer model.Close()

	out, err := model.Run(ctx, skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)})
	check(err)
	scores, err := tensor.Values[float32](out["score"])
	check(err)
	fmt.Println(scores)

	_, err = model.Run(ctx, skerry.Tensors{"ids": tensor.Of([]float64{0, 1})})
	fmt.Println(errors.Is(err, skerry.ErrInvalidInput), err)
	// Output:
	// [1.5 6]
	// true input "ids" must be int32[?,2], but got float64[2]
}

func ExampleOpen() {
	// A model hub's cache links to files elsewhere, and a later download may overwrite them.
	model, err := skerry.Open(context.Background(), "testdata/ranker", skerry.Tags("serve"), skerry.FollowLinks(), skerry.CopyWeights())
	check(err)
	defer model.Close()
	fmt.Println(model.Signatures())
	// Output: [serving_default examples]
}

//go:embed testdata/ranker
var embedded embed.FS

func ExampleOpenFS() {
	model, err := skerry.OpenFS(context.Background(), embedded, "testdata/ranker")
	check(err)
	defer model.Close()
	fmt.Println(model.Signatures())
	// Output: [serving_default examples]
}

func Example_errors() {
	status := func(err error) int {
		switch {
		case errors.Is(err, skerry.ErrInvalidInput), errors.Is(err, skerry.ErrCorrupt):
			return http.StatusBadRequest
		case errors.Is(err, skerry.ErrUnsupported):
			return http.StatusNotImplemented
		case errors.Is(err, skerry.ErrLimit):
			return http.StatusRequestEntityTooLarge
		case errors.Is(err, skerry.ErrClosed), errors.Is(err, context.DeadlineExceeded):
			return http.StatusServiceUnavailable
		}
		return http.StatusInternalServerError
	}
	_, err := skerry.OpenBytes(context.Background(), []byte("skerry.ir 99"))
	fmt.Println(status(err))
	// Output: 501
}

func ExampleReplicas() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/ranker",
		skerry.Device("cpu:4"), skerry.Replicas(2), skerry.Shard("ids", 1, 2), skerry.Assign("cpu:0", "cpu:2", "cpu:1", "cpu:3"))
	check(err)
	defer model.Close()

	out, err := model.Run(ctx, skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)}) // Each device takes one id.
	check(err)
	scores, err := tensor.Values[float32](out["score"])
	check(err)
	fmt.Println(scores)
	// Output: [1.5 6]
}

func ExampleSignature_RunInto() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/ranker")
	check(err)
	defer model.Close()
	rank, err := model.Signature(ctx, "serving_default")
	check(err)
	check(rank.Prepare(ctx, map[string][]int{"ids": {1, 2}}))

	ids, score := make([]int32, 2), make([]float32, 1)
	in, out := skerry.Tensors{"ids": tensor.Of(ids, 1, 2)}, skerry.Tensors{"score": tensor.Of(score)}
	for id := range int32(3) {
		ids[1] = id
		check(rank.RunInto(ctx, in, out))
		fmt.Println(score)
	}
	// Output:
	// [1]
	// [1.5]
	// [2.5]
}

func ExampleModel_Signatures() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/ranker")
	check(err)
	defer model.Close()

	for _, name := range model.Signatures() {
		signature, err := model.Signature(ctx, name)
		check(err)
		for _, input := range signature.Inputs() {
			fmt.Println(signature.Name(), "takes", input.Name(), input)
		}
	}
	// Output:
	// serving_default takes ids int32[?,2]
	// examples takes examples string[?]
}

func ExamplePort() {
	text := []byte("skerry.ir 1\nfunc @main(%x: int8[?,3]{0.5:-1}) { return %x }")
	ctx := context.Background()
	model, err := skerry.OpenBytes(ctx, text)
	check(err)
	defer model.Close()
	signature, err := model.Signature(ctx, "")
	check(err)

	input := signature.Inputs()[0]
	shape, _ := input.Shape()
	scale, zeroPoint := input.Quantization()
	fmt.Println(input.DType(), shape, scale, zeroPoint, input.Optional())
	// Output: int8 [-1 3] 0.5 -1 false
}

func ExampleModel_Subgraph() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/clip.pbtxt")
	check(err)
	defer model.Close()

	// The graph ends in an op that Skerry does not have, but this part does not need it.
	square, err := model.Subgraph(ctx, []string{"x:0:float32:?"}, []string{"square:0"})
	check(err)
	out, err := square.Run(ctx, skerry.Tensors{"x:0": tensor.Of([]float32{2, 3})})
	check(err)
	fmt.Println(tensor.Values[float32](out["square:0"]))
	// Output: [4 9] <nil>
}

func ExampleStream() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/counter")
	check(err)
	defer model.Close()

	add := func(stream *skerry.Stream, x float32) []float32 {
		out, err := stream.Run(ctx, skerry.Tensors{"x": tensor.Scalar(x)})
		check(err)
		total, err := tensor.Values[float32](out["total"])
		check(err)
		return total
	}
	left, right := model.NewStream(), model.NewStream()
	fmt.Println(add(left, 1), add(left, 2), add(right, 10))
	left.Reset()
	fmt.Println(add(left, 1), add(right, 10))
	// Output:
	// [1] [3] [10]
	// [1] [20]
}

func ExampleFreshState() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/counter", skerry.FreshState())
	check(err)
	defer model.Close()

	for range 2 {
		out, err := model.Run(ctx, skerry.Tensors{"x": tensor.Scalar[float32](5)})
		check(err)
		fmt.Println(tensor.Values[float32](out["total"]))
	}
	// Output:
	// [5] <nil>
	// [5] <nil>
}

func ExampleFloatInputs() {
	// A model whose 8-bit integers stand for halves, and which returns its input.
	text := []byte("skerry.ir 1\nfunc @main(%x: int8[?]{0.5:0}) { return %x }")
	ctx := context.Background()
	model, err := skerry.OpenBytes(ctx, text, skerry.FloatInputs(), skerry.FloatOutputs())
	check(err)
	defer model.Close()

	out, err := model.Run(ctx, skerry.Tensors{"x": tensor.Of([]float32{0.4, 1.2, 1000})})
	check(err)
	fmt.Println(tensor.Values[float32](out["x"]))
	// Output: [0.5 1 63.5] <nil>
}

func ExampleModel_Stats() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/ranker", skerry.MaxMemory(64<<20), skerry.Threads(1))
	check(err)
	defer model.Close()

	for _, batch := range []int{1, 8, 1, 8} {
		_, err := model.Run(ctx, skerry.Tensors{"ids": tensor.Zeros(tensor.Int32, batch, 2)})
		check(err)
	}
	stats := model.Stats()
	log.Printf("%s uses %d of %d bytes", stats.Device(), stats.Memory(), stats.MemoryLimit())
	fmt.Println(stats.Threads(), "thread,", stats.PlanMisses(), "plans made, warnings", model.Warnings())
	// Output: 1 thread, 2 plans made, warnings []
}

func ExampleEncodeExample() {
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/ranker")
	check(err)
	defer model.Close()
	parse, err := model.Signature(ctx, "examples")
	check(err)

	example, err := skerry.EncodeExample(map[string]any{"ids": []int{1, 3}})
	check(err)
	out, err := parse.Run(ctx, skerry.Tensors{"examples": tensor.Of([][]byte{example})})
	check(err)
	fmt.Println(tensor.Values[float32](out["score"]))
	// Output: [5] <nil>
}

func ExampleCustomOp() {
	clip := func(_ context.Context, inputs []*tensor.Tensor, attrs map[string]any) ([]*tensor.Tensor, error) {
		y := inputs[0].Clone()
		values, err := tensor.Values[float32](y)
		for i := range values {
			values[i] = min(values[i], float32(attrs["limit"].(float64)))
		}
		return []*tensor.Tensor{y}, err
	}
	ctx := context.Background()
	model, err := skerry.Open(ctx, "testdata/clip.pbtxt", skerry.CustomOp("Clip", []tensor.DType{tensor.Float32}, clip))
	check(err)
	defer model.Close()

	out, err := model.Run(ctx, skerry.Tensors{"x:0": tensor.Of([]float32{2, 3})})
	check(err)
	fmt.Println(tensor.Values[float32](out["y:0"]))
	// Output: [4 5] <nil>
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
