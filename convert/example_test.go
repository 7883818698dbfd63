package convert_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skerry-ml/skerry/convert"
)

func ExampleFile() {
	folder, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	report, err := convert.File(context.Background(), "../testdata/ranker", filepath.Join(folder, "ranker.tflite"),
		convert.Tags("serve"), convert.FollowLinks(), convert.CopyWeights(),
		convert.Signatures("serving_default"),
		convert.Subgraph([]string{"ids:int32:4x2"}, nil), // The batch is free otherwise.
		convert.Labels("first", "second", "third", "fourth"),
		convert.Targets("CPU", "GPU"),
		convert.Threads(1), convert.MaxMemory(1<<30), convert.ProgressBars(os.Stderr),
	)
	os.RemoveAll(folder)
	if err != nil {
		log.Fatal(err)
	}
	worst, checked := report.RelativeError()
	fmt.Println(worst, checked, report.Size() < 2000, report.Warnings())
	fmt.Println("TensorFlow Lite", report.OldestRuntime())
	// Output:
	// 0 true true []
	// TensorFlow Lite 1.10.0
}

func ExampleShard() {
	folder, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	report, err := convert.File(context.Background(), "../testdata/ranker", filepath.Join(folder, "ranker.mlir"),
		convert.Signatures("serving_default"),
		convert.Subgraph([]string{"ids:int32:4x2"}, nil),
		convert.Shard("ids", 2, 1), // Two devices take two rows each.
		convert.Precision("bfloat16"),
	)
	os.RemoveAll(folder)
	if err != nil {
		log.Fatal(err)
	}
	_, checked := report.RelativeError() // Only XLA can run it.
	fmt.Println(checked)
	// Output: false
}
