package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/convert"
	"github.com/skerry-ml/skerry/tensor"
)

// quantizeFlags gathers the options that the flags of quantization stand for.
type quantizeFlags struct {
	options    []convert.Option
	calibrated []string // The signatures that have data.
}

const defaultPercentile = 99.99

var (
	quantizeModes = map[string]convert.Mode{
		"float16": convert.Float16, "weights": convert.Weights, "dynamic": convert.Dynamic, "int8": convert.Int8, "int16": convert.Int16,
	}
	ioTypes = map[string]tensor.DType{"float32": tensor.Float32, "int8": tensor.Int8, "uint8": tensor.Uint8, "int16": tensor.Int16}
)

func addQuantizeFlags(command *cobra.Command) *quantizeFlags {
	f := &quantizeFlags{}
	valued := func(name, usage string, parse func(text string) (convert.Option, error)) {
		command.Flags().Func(name, usage, func(text string) error {
			option, err := parse(text)
			f.options = append(f.options, option)
			return err
		})
	}
	switched := func(name, usage string, option convert.Option) {
		command.Flags().BoolFunc(name, usage, func(text string) error {
			isOn, err := strconv.ParseBool(text)
			if isOn {
				f.options = append(f.options, option)
			}
			return err
		})
	}
	valued("quantize", "quantize in this `MODE`: float16, weights, dynamic, int8 or int16", oneOf(quantizeModes, convert.Quantize))
	valued("calibration", "typical inputs, as `[SIGNATURE=]PATH`: a .npz with a sample per row, or a folder; may be repeated", f.parseCalibration)
	valued("io-type", "take and give real numbers as this `DTYPE`: float32 (the default), int8, uint8 or int16", oneOf(ioTypes, convert.IOType))
	valued("max-error", "keep sensitive layers in float32 until the relative error is at most `E`, as in 0.02 or 2%", parseMaxError)
	switched("allow-float", "let ops with no integer form stay in floats", convert.AllowFloat())
	valued("ranges", "choose ranges by this `METHOD`: mse (the default), minmax, or percentile[:99.99]", parseRanges)
	valued("weight-bits", "with --quantize weights, store `N` bits: 8 (the default) or 4", oneOf(map[string]int{"4": 4, "8": 8}, convert.WeightBits))
	switched("per-tensor", "give weights one scale and not one per channel, for older runtimes", convert.PerTensor())
	return f
}

func oneOf[T any](choices map[string]T, option func(T) convert.Option) func(string) (convert.Option, error) {
	return func(text string) (convert.Option, error) {
		choice, ok := choices[strings.ToLower(text)]
		if !ok {
			return nil, fmt.Errorf("choose one of %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		return option(choice), nil
	}
}

func (f *quantizeFlags) parseCalibration(text string) (convert.Option, error) {
	signature, path, isNamed := strings.Cut(text, "=")
	if !isNamed || exists(text) {
		signature, path = "", text
	}
	if slices.Contains(f.calibrated, signature) {
		return nil, errors.New("a signature takes one dataset; put the samples together, or write SIGNATURE=PATH for each")
	}
	f.calibrated = append(f.calibrated, signature)
	return convert.CalibrationOf(signature, convert.SampleFiles(path)), nil
}

// parseShare reads 0.02 or 2%.
func parseShare(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		share /= 100
	}
	return share, err
}

func parseMaxError(text string) (convert.Option, error) {
	limit, err := parseShare(text)
	if err != nil || !(limit > 0) {
		return nil, errors.New("write a number over 0, as 0.02 or 2%")
	}
	return convert.MaxError(limit), nil
}

func parseRanges(text string) (convert.Option, error) {
	switch method, number, hasNumber := strings.Cut(strings.ToLower(text), ":"); {
	case method == "mse" && !hasNumber:
		return nil, nil
	case (method == "minmax" || method == "min-max") && !hasNumber:
		return convert.MinMaxRanges(), nil
	case method == "percentile" && !hasNumber:
		return convert.PercentileRanges(defaultPercentile), nil
	case method == "percentile":
		if percentile, err := strconv.ParseFloat(number, 64); err == nil {
			return convert.PercentileRanges(percentile), nil
		}
	}
	return nil, errors.New("choose mse, minmax, percentile, or one of your own as in percentile:99.9")
}
