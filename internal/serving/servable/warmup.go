package servable

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/tfrecord"
	"github.com/skerry-ml/skerry/internal/serving/pb"
)

const (
	warmUpFile       = "assets.extra/tf_serving_warmup_requests"
	maxWarmUpRecords = 1000
	maxWarmUpTensor  = 1 << 30
)

// warmUp runs each request of a version's warm-up file, if it has one, so many times.
func warmUp(ctx context.Context, s Servable, files *folder.Folder, times int) error {
	if times <= 0 || !files.Has(warmUpFile) {
		return nil
	}
	file, err := files.Load(warmUpFile)
	if err != nil {
		return err
	}
	records, err := splitRecords(file.Bytes)
	if err != nil {
		return err
	}
	p := Predictor{Servable: s, Allow: func(bytes int64) error {
		if bytes > maxWarmUpTensor {
			return fault.Limit("it takes %d bytes, and the limit is %d", bytes, maxWarmUpTensor)
		}
		return nil
	}}
	for i, record := range records {
		log := &pb.PredictionLog{}
		if err := proto.Unmarshal(record, log); err != nil {
			return fault.Invalid("record %d of %s is not a PredictionLog: %v", i+1, warmUpFile, err)
		}
		for range times {
			if err := p.replay(ctx, log); err != nil {
				return fmt.Errorf("record %d of %s: %w", i+1, warmUpFile, err)
			}
		}
	}
	return nil
}

func (p Predictor) replay(ctx context.Context, log *pb.PredictionLog) error {
	request := log.MultiInferenceLog.GetRequest()
	switch {
	case log.PredictLog != nil:
		_, err := p.Predict(ctx, log.PredictLog.Request)
		return err
	case log.SessionRunLog != nil || log.PredictStreamedLog != nil:
		return fault.Unsupported("a record must predict, classify or regress")
	case log.ClassifyLog != nil:
		request = oneTask(log.ClassifyLog.Request, ClassifyMethod)
	case log.RegressLog != nil:
		request = oneTask(log.RegressLog.Request, RegressMethod)
	case request == nil:
		return nil
	}
	examples, err := Examples(request.Input, p.Allow)
	if err == nil {
		_, err = p.MultiInference(ctx, request.Tasks, examples)
	}
	return err
}

func oneTask(request *pb.ExamplesRequest, method string) *pb.MultiInferenceRequest {
	return &pb.MultiInferenceRequest{Input: request.GetInput(), Tasks: []*pb.InferenceTask{{ModelSpec: request.GetModelSpec(), MethodName: method}}}
}

func splitRecords(file []byte) (records [][]byte, err error) {
	for record, err := range tfrecord.All(file) {
		if err != nil {
			return nil, fmt.Errorf("record %d of %s is %w", len(records)+1, warmUpFile, err)
		}
		if len(records) == maxWarmUpRecords {
			return nil, fault.Invalid("%s has over %d records; keep a few of each shape", warmUpFile, maxWarmUpRecords)
		}
		records = append(records, record)
	}
	return records, nil
}
