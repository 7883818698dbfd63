package servable

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/tensor"
)

// The keys of the signatures that classify and regress.
const (
	examplesKey = "inputs"
	classesKey  = "classes"
	scoresKey   = "scores"
	valuesKey   = "outputs"
)

// Examples returns a request's serialized tf.Examples. The context comes before each, so their own features win.
func Examples(input *pb.Input, allow Allowance) ([]string, error) {
	list, context := input.GetExampleList().GetExamples(), ""
	if with := input.GetExampleListWithContext(); with != nil {
		list, context = with.Examples, string(with.Context)
	}
	if len(list) == 0 {
		return nil, fault.Invalid("the request has no examples")
	}
	bytes := int64(len(list)) * int64(len(context)+ir.ElementSize(tensor.String))
	for _, example := range list {
		bytes += int64(len(example))
	}
	if err := allow(bytes); err != nil {
		return nil, err
	}
	examples := make([]string, len(list))
	for i, example := range list {
		examples[i] = context + string(example)
	}
	return examples, nil
}

// Classify gives the labels or the scores, or both, of each example.
func (p Predictor) Classify(ctx context.Context, signature string, examples []string) (*pb.ClassificationResult, error) {
	outputs, err := p.runExamples(ctx, signature, ClassifyMethod, examples)
	if err != nil {
		return nil, err
	}
	labels, byLabels, err := columns[[]byte](outputs, classesKey, len(examples))
	if err != nil {
		return nil, err
	}
	scores, byScores, err := columns[float32](outputs, scoresKey, len(examples))
	if err != nil {
		return nil, err
	}
	if byLabels >= 0 && byScores >= 0 && byLabels != byScores {
		return nil, fault.Invalid("the model gave %d classes, but %d scores, for each example", byLabels, byScores)
	}
	result, count := &pb.ClassificationResult{}, max(byLabels, byScores)
	for row := range examples {
		classes := make([]*pb.Class, count)
		for i := range classes {
			classes[i] = &pb.Class{}
			if byLabels >= 0 {
				classes[i].Label = labels[row*count+i]
			}
			if byScores >= 0 {
				classes[i].Score = scores[row*count+i]
			}
		}
		result.Classifications = append(result.Classifications, &pb.Classifications{Classes: classes})
	}
	return result, nil
}

// columns returns a matrix's elements and width, which is -1 if there is no such output.
func columns[T tensor.Element](outputs Tensors, key string, rows int) (values []T, width int, err error) {
	t := outputs[key]
	if t == nil {
		return nil, -1, nil
	}
	if shape := t.Shape(); len(shape) != 2 || shape[0] != rows {
		return nil, 0, fault.Invalid("output %q must be a matrix with a row for each of the %d examples, but has the shape %v", key, rows, shape)
	}
	if values, err = tensor.Values[T](t); err != nil {
		return nil, 0, fault.Invalid("output %q: %w", key, err)
	}
	return values, t.Shape()[1], nil
}

// Regress gives one number for each example.
func (p Predictor) Regress(ctx context.Context, signature string, examples []string) (*pb.RegressionResult, error) {
	outputs, err := p.runExamples(ctx, signature, RegressMethod, examples)
	if err != nil {
		return nil, err
	}
	t, rows := outputs[valuesKey], len(examples)
	values, err := tensor.Values[float32](t)
	if err != nil || !slices.Equal(t.Shape(), []int{rows}) && !slices.Equal(t.Shape(), []int{rows, 1}) {
		return nil, fault.Invalid("output %q must be one float32 for each of the %d examples, but is %v%v", valuesKey, rows, t.DType(), t.Shape())
	}
	result := &pb.RegressionResult{}
	for _, value := range values {
		result.Regressions = append(result.Regressions, &pb.Regression{Value: value})
	}
	return result, nil
}

func (p Predictor) runExamples(ctx context.Context, name, method string, examples []string) (Tensors, error) {
	signature, err := p.signatureFor(name, method)
	if err != nil {
		return nil, err
	}
	return p.Run(ctx, signature.Name, Tensors{examplesKey: tensor.Of(examples)})
}

// signatureFor returns a signature that has the ports which method needs.
func (p Predictor) signatureFor(name, method string) (*Signature, error) {
	if method != ClassifyMethod && method != RegressMethod {
		return nil, fault.Unsupported("the method must be %s or %s, but is %.200q", ClassifyMethod, RegressMethod, method)
	}
	s, err := p.Info().Signature(name)
	if err != nil {
		return nil, err
	}
	gives := func(key string) bool { return s.Outputs.Find(key) != nil }
	switch {
	case p.CheckMethods && s.Method != method:
		return nil, fault.Invalid("signature %q is meant for %q, not for %s", s.Name, s.Method, method)
	case len(s.Inputs) != 1 || s.Inputs[0].Name != examplesKey:
		return nil, fault.Invalid("to take examples, signature %q must have the one input %q, but has %q; use predict", s.Name, examplesKey, s.Inputs.Names())
	case method == ClassifyMethod && (len(s.Outputs) > 2 || !gives(classesKey) && !gives(scoresKey)):
		return nil, fault.Invalid("to classify, signature %q must give %q, %q or both, but gives %q; use predict", s.Name, classesKey, scoresKey, s.Outputs.Names())
	case method == RegressMethod && (len(s.Outputs) > 1 || !gives(valuesKey)):
		return nil, fault.Invalid("to regress, signature %q must give only %q, but gives %q; use predict", s.Name, valuesKey, s.Outputs.Names())
	}
	return s, nil
}

// MultiInference does each task on the same examples. The results have no model spec yet.
func (p Predictor) MultiInference(ctx context.Context, tasks []*pb.InferenceTask, examples []string) ([]*pb.InferenceResult, error) {
	var signatures []*Signature
	for _, task := range tasks {
		s, err := p.signatureFor(task.GetModelSpec().GetSignatureName(), task.MethodName)
		switch {
		case task.GetModelSpec().GetName() != tasks[0].GetModelSpec().GetName():
			return nil, fault.Invalid("all the tasks of a request must name the same model")
		case err != nil:
			return nil, err
		case slices.Contains(signatures, s):
			return nil, fault.Invalid("two tasks name the signature %q", s.Name)
		}
		signatures = append(signatures, s)
	}
	results := make([]*pb.InferenceResult, len(tasks))
	for i, task := range tasks {
		var err error
		results[i] = &pb.InferenceResult{}
		if task.MethodName == ClassifyMethod {
			results[i].ClassificationResult, err = p.Classify(ctx, signatures[i].Name, examples)
		} else {
			results[i].RegressionResult, err = p.Regress(ctx, signatures[i].Name, examples)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
