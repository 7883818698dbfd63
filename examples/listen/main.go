// Listen plays WAV files to a model frame by frame, and prints the class that scores best in each.
// Every file has a stream of its own, so a model that remembers earlier frames never mixes two up.
//
// The model takes a fixed number of float32 samples, and perhaps their int32 rate. Its first output
// holds a score for each class.
//
//	go run ./examples/listen model.tflite kitchen.wav street.wav
//	go run ./examples/listen -feed decoded_sample_data:0:float32:16000x1,decoded_sample_data:1 -fetch labels_softmax:0 graph.pb yes.wav
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

// A listener holds the choice of an entry point: the default signature, or a part of a graph.
type listener struct {
	model        *skerry.Model
	feeds, fetch string
}

// A sound is what was heard in one frame.
type sound struct {
	seconds float64
	class   int
	score   float32
}

func main() {
	log.SetFlags(0)
	var l listener
	flag.StringVar(&l.feeds, "feed", "", "the tensors of a graph that take the samples and the rate, as NAME[:DTYPE:SHAPE],...")
	flag.StringVar(&l.fetch, "fetch", "", "the tensor of a graph that holds the scores")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: listen [-feed TENSORS -fetch TENSOR] MODEL WAV...")
	}
	if err := l.run(context.Background(), flag.Arg(0), flag.Args()[1:]); err != nil {
		log.Fatal(err)
	}
}

func (l listener) run(ctx context.Context, modelPath string, files []string) (err error) {
	if l.model, err = skerry.Open(ctx, modelPath); err != nil {
		return err
	}
	defer l.model.Close()

	group, ctx := errgroup.WithContext(ctx)
	for _, name := range files {
		group.Go(func() error {
			file, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			report := func(s sound) { fmt.Printf("%s %.2fs: class %d, %.3f\n", name, s.seconds, s.class, s.score) }
			if err := l.listen(ctx, file, report); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (l listener) newStream(ctx context.Context) (*skerry.Signature, error) {
	if l.fetch == "" {
		return l.model.NewStream().Signature(ctx, "")
	}
	return l.model.NewStream().Subgraph(ctx, strings.Split(l.feeds, ","), []string{l.fetch})
}

// listen plays the first channel of a file, with silence to the end of the last frame.
func (l listener) listen(ctx context.Context, file []byte, report func(sound)) error {
	audio, rate, err := decodeWAV(ctx, file)
	if err != nil {
		return err
	}
	stream, err := l.newStream(ctx)
	if err != nil {
		return err
	}
	inputs, frame, err := inputsFor(stream, rate)
	if err != nil {
		return err
	}
	outputs, played := skerry.Tensors{}, 0 // RunInto fills the same tensors again for each frame.
	for samples := range slices.Chunk(audio, len(frame)) {
		clear(frame[copy(frame, samples):])
		if err := stream.RunInto(ctx, inputs, outputs); err != nil {
			return err
		}
		scores, err := tensor.Values[float32](outputs[stream.Outputs()[0].Name()])
		if err != nil || len(scores) == 0 {
			return errors.New("the model's first output must hold float32 scores")
		}
		best := slices.Max(scores)
		report(sound{float64(played) / float64(rate), slices.Index(scores, best), best})
		played += len(frame)
	}
	return nil
}

// inputsFor makes a model's inputs, and returns the memory of its samples too.
func inputsFor(stream *skerry.Signature, rate int32) (inputs skerry.Tensors, frame []float32, err error) {
	inputs = skerry.Tensors{}
	for _, port := range stream.Inputs() {
		if shape, _ := port.Shape(); port.DType() == tensor.Int32 {
			inputs[port.Name()] = tensor.Scalar(rate)
		} else {
			inputs[port.Name()] = tensor.Zeros(tensor.Float32, shape...)
			frame, _ = tensor.Values[float32](inputs[port.Name()])
		}
	}
	if len(frame) < 2 {
		return nil, nil, fmt.Errorf("the model must take a fixed number of float32 samples, not %v", stream.Inputs())
	}
	return inputs, frame, nil
}
