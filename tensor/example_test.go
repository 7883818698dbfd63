package tensor_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/skerry-ml/skerry/tensor"
)

func Example() {
	pixels := []float32{1, 2, 3, 4, 5, 6}
	image := tensor.Of(pixels, 2, 3)
	kept := image.Clone()
	pixels[0] = 9 // The tensor shares the slice, and its clone does not.
	fmt.Println(image.Reshape(3, 2))
	fmt.Println(kept, kept.Len())
	fmt.Println(tensor.Of(pixels, 4, 4).Err())
	// Output:
	// float32[3,2] [[9 2] [3 4] [5 6]]
	// float32[2,3] [[1 2 3] [4 5 6]] 6
	// shape [4 4] needs 16 elements, but there are 6
}

func ExampleFromBytes() {
	frame := []byte{0, 64, 128, 255} // From a camera, say.
	image := tensor.FromBytes(tensor.Uint8, frame, 1, 2, 2, 1)
	fmt.Printf("%v %d\n", image.Shape(), image.Bytes())
	// Output: [1 2 2 1] [0 64 128 255]
}

func ExampleDType() {
	for _, dtype := range []tensor.DType{tensor.Uint8, tensor.BFloat16, tensor.Complex64, tensor.String} {
		switch {
		case dtype.IsInteger():
			fmt.Println(dtype, "has integers of", 8*dtype.Size(), "bits")
		case dtype.IsFloat(), dtype.IsComplex():
			fmt.Println(dtype, "has fractions")
		}
	}
	// Output:
	// uint8 has integers of 8 bits
	// bfloat16 has fractions
	// complex64 has fractions
}

func ExampleF16() {
	half, brain := tensor.ToF16(0.1), tensor.ToBF16(0.1)
	fmt.Println(half.Float32(), brain.Float32(), tensor.Of([]tensor.F16{half}).DType())
	// Output: 0.099975586 0.100097656 float16
}

func ExampleWriteNPY() {
	var file bytes.Buffer
	if err := tensor.WriteNPY(&file, tensor.Of([]int64{1, 2})); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.ReadNPY(&file))
	// Output: int64[2] [1 2] <nil>
}

func ExampleWriteNPZ() {
	var file bytes.Buffer
	if err := tensor.WriteNPZ(&file, map[string]*tensor.Tensor{"rate": tensor.Scalar(0.5), "seen": tensor.Zeros(tensor.Bool, 2)}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.ReadNPZ(bytes.NewReader(file.Bytes()), int64(file.Len())))
	// Output: map[rate:float64[] 0.5 seen:bool[2] [false false]] <nil>
}
