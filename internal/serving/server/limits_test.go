package server

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/batch"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
)

const predictInt32 = "POST /v1/models/int32:predict"

var (
	answered = predicts("int32", `{"inputs": 1}`, 200, `{"outputs": 1}`)
	seven    = `dtype: DT_INT32 tensor_shape {} int_val: 7`
)

func compressed[W io.WriteCloser](newWriter func(io.Writer) W, text string) []byte {
	var buffer bytes.Buffer
	w := newWriter(&buffer)
	_, _ = io.WriteString(w, text)
	w.Close()
	return buffer.Bytes()
}

func TestTheLimitOnBodiesHoldsAfterDecompressing(t *testing.T) {
	const limit = 100_000
	s := startEchoes(t, Config{Limits: api.Limits{Body: limit}}, nil, "int32", "string")
	for size, want := range map[int]int{100: 200, limit: 200, limit + 1: 413, 30 * limit: 413} {
		body := strings.Repeat(" ", size-len(answered.body)) + answered.body
		for encoding, reader := range map[string]io.Reader{
			"":         strings.NewReader(body),
			"identity": io.MultiReader(strings.NewReader(body)), // Its length is not known, so it goes in chunks.
			"gzip":     bytes.NewReader(compressed(gzip.NewWriter, body)),
			"deflate":  bytes.NewReader(compressed(zlib.NewWriter, body)),
		} {
			if status, answer, _ := s.send(predictInt32, reader, "Content-Encoding", encoding); status != want {
				t.Errorf("%d bytes in %q: %d %s", size, encoding, status, answer)
			}
		}
	}
	whole := compressed(gzip.NewWriter, answered.body)
	for encoding, body := range map[string][]byte{"gzip": whole[:len(whole)-2], "deflate": whole, "br": whole} {
		if status, answer, _ := s.send(predictInt32, bytes.NewReader(body), "Content-Encoding", encoding); status != 400 {
			t.Errorf("a wrong body in %q: %d %s", encoding, status, answer)
		}
	}
	large := parse[pb.PredictRequest](t, `model_spec {name: "string"} inputs {key: "x" value {dtype: DT_STRING string_val: "`+strings.Repeat("a", limit)+`"}}`)
	for _, options := range [][]grpc.CallOption{nil, {grpc.UseCompressor("gzip")}, {grpc.UseCompressor("deflate")}} {
		if err := s.conn.Invoke(t.Context(), prediction+"Predict", large, &pb.PredictResponse{}, options...); status.Code(err) != codes.ResourceExhausted {
			t.Errorf("a large message: %v", err)
		}
	}
}

func TestNestingAndTensorsAreBounded(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	many := strings.Repeat("1,", 5000) + "1"
	startEchoes(t, Config{Limits: api.Limits{Tensors: 10_000}}, nil, "int32", "inputs=string").check(
		predicts("int32", `{"inputs":`+nested(64)+`}`, 200, `{"outputs":`+nested(64)+`}`),
		predicts("int32", `{"inputs":`+nested(65)+`}`, 400, "at most 64 deep"),
		predicts("int32", `{"inputs": 1, "other":`+nested(100_000)+`}`, 400, "at most 100 deep"),
		predicts("int32", `{"inputs": [`+many+`]}`, 400, "over the limit"),
		exchange{"POST /v1/models/inputs=string:regress", `{"examples": [{"a": [` + many + `]}]}`, 400, "over the limit"},
		exchange{"POST /v1/models/inputs=string:regress", `{"context": {"a": "` + many[:4000] + `"}, "examples": [{}, {}, {}]}`, 400, "over the limit"},
	)
}

func TestSmallMessagesCannotDecodeIntoLargeOnes(t *testing.T) {
	s := startEchoes(t, Config{Limits: api.Limits{Tensors: 100_000}}, nil, "int32", "string")
	s.echoes("string", `dtype: DT_STRING tensor_shape {dim {size: 200}} string_val: "`+strings.Repeat("a", 1000)+`"`, codes.InvalidArgument, "tensors take over the limit")
	s.echoes("int32", `dtype: DT_INT32 tensor_shape {`+strings.Repeat(`dim {} `, 1000)+`}`, codes.InvalidArgument, "parts take over the limit")
	s.echoes("int32", `dtype: DT_INT32 int64_val: [`+strings.Repeat(`1,`, 20_000)+`1]`, codes.InvalidArgument, "parts take over the limit")
	s.echoes("int32", strings.Repeat(`variant_val {tensors {`, 60)+strings.Repeat(`}}`, 60), codes.InvalidArgument, "not a valid message")
	fits := `dtype: DT_INT32 tensor_shape {dim {size: 20001}} int_val: [` + strings.Repeat(`300,`, 20_000) + `1]`
	s.echoes("int32", fits, codes.OK, fits)
}

func TestAClientThatSendsNoHeadersIsDropped(t *testing.T) {
	s := startEchoes(t, Config{Limits: api.Limits{HeaderTime: time.Millisecond}}, nil)
	for _, address := range []string{strings.TrimPrefix(s.rest, "http://"), s.rpc} {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s kept the connection", address)
		}
		conn.Close()
	}
}

func TestACallThatSendsNoMessageLosesItsPlace(t *testing.T) {
	s := startEchoes(t, Config{Limits: api.Limits{MessageTime: time.Millisecond}}, nil, "int32")
	room := func() (places int) {
		for s.Expect(t.Context()) == nil {
			places++
			defer s.Arrived(0)
		}
		return places
	}
	before := room()
	for _, method := range []string{prediction + "Predict", management + "GetModelStatus"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		stream, err := s.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, method)
		must(t, err)
		if err := stream.RecvMsg(&pb.PredictResponse{}); status.Code(err) != codes.DeadlineExceeded || !strings.Contains(err.Error(), "within 1ms") {
			t.Errorf("%s: %v", method, err)
		}
		cancel()
	}
	servingtest.Eventually(t, "the place is free", func() bool { return room() == before })
}

// A brake holds runs until it is released or they are cancelled.
type brake struct {
	held    atomic.Int64
	release chan struct{}
}

func newBrake() *brake { return &brake{release: make(chan struct{})} }

func (b *brake) hold(ctx context.Context) error {
	b.held.Add(1)
	defer b.held.Add(-1)
	select {
	case <-b.release:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *brake) await(t *testing.T, runs int64) {
	t.Helper()
	servingtest.Eventually(t, fmt.Sprint(runs, " runs are held"), func() bool { return b.held.Load() == runs })
}

// unread fails a test if a client is asked for it.
type unread struct{ t *testing.T }

func (u unread) Read([]byte) (int, error) {
	u.t.Error("the server asked for the body")
	return 0, io.EOF
}

func TestAFullQueueRefusesBeforeReading(t *testing.T) {
	b, oneAtATime := newBrake(), func(manager.Source) (*batch.Params, error) { return &batch.Params{Runs: 1, Length: 1}, nil }
	s := startEchoes(t, Config{Batching: oneAtATime}, b.hold, "int32")
	var accepted sync.WaitGroup
	accepted.Go(func() { s.check(answered) })
	accepted.Go(func() { s.check(answered) })
	servingtest.Eventually(t, "the queue is full", func() bool {
		err := s.Expect(t.Context())
		if err == nil {
			s.Arrived(0)
		}
		return err != nil
	})
	if status, answer, _ := s.send(predictInt32, unread{t}, "Expect", "100-continue"); status != 503 {
		t.Errorf("got %d %s", status, answer)
	}
	s.check(predicts("int32", strings.Repeat(" ", 4<<20), 503, "overloaded"), exchange{"GET /v2/health/ready", "", 200, `{"ready": true}`})
	s.echoes("int32", seven, codes.Unavailable, "the server is overloaded")
	close(b.release)
	accepted.Wait()
	s.echoes("int32", seven, codes.OK, seven)
}

func TestBufferedBytesAreBounded(t *testing.T) {
	b := newBrake()
	s := startEchoes(t, Config{Limits: api.Limits{Buffered: 1 << 20}}, b.hold, "int32", "bool")
	large := answered
	large.body += strings.Repeat(" ", 2<<20)
	var accepted sync.WaitGroup
	accepted.Go(func() { s.check(large) })
	b.await(t, 1)
	s.check(predicts("bool", `{}`, 429, "its limit of 1.0 MiB"))
	s.echoes("int32", seven, codes.ResourceExhausted, "its limit of 1.0 MiB")
	close(b.release)
	accepted.Wait()
	s.check(large, large)
}

func TestABodyThatIsOnlyAnnouncedTakesNoRoom(t *testing.T) {
	s := startEchoes(t, Config{Limits: api.Limits{Buffered: 1 << 20}}, nil, "int32")
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.rest, "http://"))
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "POST /v1/models/int32:predict HTTP/1.1\r\nHost: a\r\nContent-Length: 2000000\r\nExpect: 100-continue\r\n\r\n")
	must(t, err)
	if line, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, "100 Continue") {
		t.Fatalf("the server said %q, %v", line, err)
	}
	s.check(answered)
}

func TestDeadlinesAndDisconnectsCancelRuns(t *testing.T) {
	b := newBrake()
	startEchoes(t, Config{RESTTimeout: 20 * time.Millisecond}, b.hold, "int32").check(predicts("int32", answered.body, 504, "timeout is 20ms"))

	s := startEchoes(t, Config{}, b.hold, "int32")
	message := parse[pb.PredictRequest](t, `model_spec {name: "int32"} inputs {key: "x" value {`+seven+`}}`)
	for _, send := range []func(context.Context){
		func(ctx context.Context) {
			_ = s.conn.Invoke(ctx, prediction+"Predict", message, &pb.PredictResponse{})
		},
		func(ctx context.Context) {
			r, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.rest+"/v1/models/int32:predict", strings.NewReader(answered.body))
			_, _ = s.client.Do(r)
		},
	} {
		ctx, leave := context.WithCancel(t.Context())
		go send(ctx)
		b.await(t, 1)
		leave()
		b.await(t, 0)
	}
}

func TestDrainingFinishesWhatIsUnderWay(t *testing.T) {
	b, several := newBrake(), func(manager.Source) (*batch.Params, error) { return &batch.Params{Runs: 2}, nil }
	s := startEchoes(t, Config{Batching: several}, b.hold, "int32")
	var accepted sync.WaitGroup
	accepted.Go(func() { s.check(answered) })
	accepted.Go(func() { s.echoes("int32", seven, codes.OK, seven) })
	b.await(t, 2)
	s.stop()
	servingtest.Eventually(t, "the server is not ready", func() bool { return !s.Ready() })
	close(b.release)
	accepted.Wait()
	must(t, s.finished())
}

func TestDrainingHasAnEnd(t *testing.T) {
	b := newBrake()
	s := startEchoes(t, Config{DrainTimeout: time.Millisecond}, b.hold, "int32")
	var cancelled sync.WaitGroup
	cancelled.Go(func() { s.echoes("int32", seven, codes.Unavailable, "") })
	b.await(t, 1)
	s.stop()
	must(t, s.finished())
	cancelled.Wait()
}

func TestAPanicFailsOneRequestAndIsLogged(t *testing.T) {
	var log bytes.Buffer
	var runs atomic.Int64
	config := Config{Models: manager.Options{Log: slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))}}
	t.Cleanup(func() {
		if want := `"msg":"request","model":"int32","api":"Predict","entrypoint":"GRPC","status":"INTERNAL"`; !strings.Contains(log.String(), want) {
			t.Errorf("the log is %s", &log)
		}
	})
	s := startEchoes(t, config, func(context.Context) error {
		if runs.Add(1) == 1 {
			panic("broken")
		}
		return nil
	}, "int32")
	s.echoes("int32", seven, codes.Internal, "broken")
	s.echoes("int32", seven, codes.OK, seven)
}

func TestAPanicOutsideARunFailsOneCall(t *testing.T) {
	s := start(t, Config{Models: manager.Options{Open: func(context.Context, manager.Source) (servable.Servable, error) {
		return &echo{}, nil // With no signature, it cannot be described.
	}}}, []manager.Model{{Name: "m", Files: fstest.MapFS{"1/saved_model.pb": {}}}})
	call[pb.ModelRequest, pb.ModelMetadataResponse](s, "/inference.GRPCInferenceService/ModelMetadata", `name: "m"`, codes.Internal, "internal error")
}
