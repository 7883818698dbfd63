//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
)

// With this variable set, the test binary is the command.
const asCommand = "TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

// A served is a server in a process of its own.
type served struct {
	*exec.Cmd
	t                        *testing.T
	rest, socket, cache, log string
}

// startServer runs a command line that begins with the program's name, and waits until it listens.
func startServer(t *testing.T, env []string, line ...string) *served {
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // A socket's path must be short.
	servingtest.Check(t, err)
	s := &served{t: t, socket: filepath.Join(dir, "grpc"), cache: filepath.Join(dir, "cache"), log: filepath.Join(dir, "log")}
	port := servingtest.FreePort(t)
	s.rest = "127.0.0.1:" + port
	log, err := os.Create(s.log)
	servingtest.Check(t, err)
	defer log.Close()
	s.Cmd = &exec.Cmd{
		Path: os.Args[0], Env: append(env, asCommand+"=1"), Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		Args: append(line, "--host", "127.0.0.1", "--port=0", "--grpc_socket_path="+s.socket, "--rest_api_port="+port,
			"--cache-dir="+s.cache, "--settle=0", "--log-format=json"),
	}
	servingtest.Check(t, s.Start())
	t.Cleanup(func() {
		_ = s.Process.Kill()
		if _ = s.Wait(); t.Failed() {
			t.Log(readText(t, s.log))
		}
		os.RemoveAll(dir)
	})
	s.awaitLog(`"protocol":"REST"`)
	return s
}

func (s *served) awaitLog(text string) {
	s.t.Helper()
	servingtest.Eventually(s.t, text, func() bool { return strings.Contains(readText(s.t, s.log), text) })
}

// workers returns the ids of all that have been started.
func (s *served) workers() (pids []int) {
	for line := range strings.Lines(readText(s.t, s.log)) {
		var record struct {
			Msg string
			Pid int
		}
		if json.Unmarshal([]byte(line), &record) == nil && record.Msg == "worker started" {
			pids = append(pids, record.Pid)
		}
	}
	return pids
}

// summary returns a response's status and body, without spaces.
func summary(response *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", strings.Join(strings.Fields(string(body)), ""))
}

const firstPair = `{"instances": [[0, 1]]}`

func answerOf(mark int) string { return fmt.Sprintf(`200 {"predictions":[%d.0]}`, mark+1) }

func (s *served) get(path string) string { return summary(http.Get("http://" + s.rest + path)) }

func (s *served) predict(model string) string {
	return summary(http.Post("http://"+s.rest+"/v1/models/"+model+":predict", "application/json", strings.NewReader(firstPair)))
}

func (s *served) reload(models ...*pb.ModelConfig) error {
	connection, err := grpc.NewClient("unix:"+s.socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	servingtest.Check(s.t, err)
	defer connection.Close()
	request := &pb.ReloadConfigRequest{Config: &pb.ModelServerConfig{ModelConfigList: &pb.ModelConfigList{Config: models}}}
	return connection.Invoke(s.t.Context(), "/tensorflow.serving.ModelService/HandleReloadConfigRequest", request, &pb.ReloadConfigResponse{})
}

// wantCleanExit checks that a server which was told to stop leaves no copy, socket or worker.
func (s *served) wantCleanExit() {
	s.t.Helper()
	servingtest.Check(s.t, s.Wait())
	copies, _ := os.ReadDir(s.cache)
	if _, err := os.Stat(s.socket); err == nil || len(copies) > 0 {
		s.t.Errorf("the server left its socket (%v), or the copies %v", err == nil, copies)
	}
	for _, pid := range s.workers() {
		if syscall.Kill(pid, 0) == nil {
			s.t.Errorf("worker %d still runs", pid)
		}
	}
}

// twoModels writes a and b, whose marks are 10 and 20.
func twoModels(t *testing.T) (a, b *pb.ModelConfig) {
	root := t.TempDir()
	a, b = &pb.ModelConfig{Name: "a", BasePath: filepath.Join(root, "a")}, &pb.ModelConfig{Name: "b", BasePath: filepath.Join(root, "b")}
	servingtest.WriteRanker(t, filepath.Join(a.BasePath, "1"), 10)
	servingtest.WriteRanker(t, filepath.Join(b.BasePath, "1"), 20)
	return a, b
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	for _, isolate := range []string{"--isolate=false", "--isolate"} {
		a, _ := twoModels(t)
		s := startServer(t, nil, "skerry", "serve", "--model_name=a", "--model_base_path="+a.BasePath, isolate)
		connection, err := net.Dial("tcp", s.rest)
		servingtest.Check(t, err)
		responses := bufio.NewReader(connection)
		fmt.Fprintf(connection, "POST /v1/models/a:predict HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(firstPair))
		wantAll(t, summary(http.ReadResponse(responses, nil)), "100")

		servingtest.Check(t, syscall.Kill(-s.Process.Pid, syscall.SIGTERM)) // Its workers too, as systemd would.
		servingtest.Eventually(t, "the listener to close", func() bool { return strings.Contains(s.get("/v2/health/live"), "refused") })
		fmt.Fprint(connection, firstPair)
		wantAll(t, summary(http.ReadResponse(responses, nil)), answerOf(10))
		connection.Close()
		s.wantCleanExit()
	}
}

func TestAKilledWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	a, b := twoModels(t)
	s := startServer(t, nil, "skerry", "serve", "--model_name=a", "--model_base_path="+a.BasePath,
		"--model-roots="+filepath.Dir(a.BasePath), "--isolate", "--max-workers=2", "--max-versions=2")
	servingtest.Check(t, s.reload(a, b))
	servingtest.Check(t, os.RemoveAll(a.BasePath)) // The new worker must do without it.
	var clients sync.WaitGroup
	for model, mark := range map[string]int{"a": 10, "b": 20} {
		clients.Go(func() {
			for range 200 {
				if got := s.predict(model); got != answerOf(mark) && (model == "b" || !strings.HasPrefix(got, "503")) {
					t.Errorf("%s answers %s", model, got)
				}
			}
		})
	}
	servingtest.Check(t, syscall.Kill(s.workers()[0], syscall.SIGKILL))
	clients.Wait()
	s.awaitLog("is being replaced")
	wantAll(t, s.predict("a"), answerOf(10))

	// Both limits are 2, so a third model finds room only if all that the first had comes back.
	servingtest.Check(t, s.reload(b))
	s.awaitLog("version unloaded")
	servingtest.Check(t, s.reload(b, &pb.ModelConfig{Name: "c", BasePath: b.BasePath}))
	if wantAll(t, s.predict("c"), answerOf(20)); len(s.workers()) != 3 {
		t.Errorf("the workers were %v, want two and one replacement", s.workers())
	}
	servingtest.Check(t, s.Process.Signal(syscall.SIGTERM))
	s.wantCleanExit()
}

func TestAModelOverTheBudgetIsReportedInItsStatus(t *testing.T) {
	t.Parallel()
	a, b := twoModels(t)
	for _, model := range []*pb.ModelConfig{a, b} {
		servingtest.Check(t, os.WriteFile(filepath.Join(model.BasePath, "1", "ballast"), make([]byte, 600<<10), 0o644))
	}
	s := startServer(t, nil, "skerry", "serve", "--model_name=a", "--model_base_path="+a.BasePath, "--model-roots="+b.BasePath, "--max-memory=1MiB")
	wantAll(t, fmt.Sprint(s.reload(a, b)), "ResourceExhausted")
	wantAll(t, s.get("/v1/models/b"), `"state":"END"`, "RESOURCE_EXHAUSTED", "--max-memory")
	wantAll(t, s.predict("a"), answerOf(10))
	wantAll(t, fmt.Sprint(s.reload(a, &pb.ModelConfig{Name: "b", BasePath: t.TempDir()})), "PermissionDenied")

	servingtest.Check(t, s.reload(b))
	servingtest.Eventually(t, "b to take the room of a", func() bool { return s.predict("b") == answerOf(20) })
}

func TestTheNamesOfTheOfficialImage(t *testing.T) {
	t.Parallel()
	a, _ := twoModels(t)
	env := []string{"MODEL_NAME=b", "MODEL_BASE_PATH=" + filepath.Dir(a.BasePath)}
	wantAll(t, startServer(t, env, "/usr/bin/tensorflow_model_server").predict("b"), answerOf(20))
	wantAll(t, startServer(t, env, "tf_serving_entrypoint.sh", "--model_base_path="+a.BasePath).predict("b"), answerOf(10))
}

func TestTheFilesOfSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	a, b := twoModels(t)
	list := func(model *pb.ModelConfig) string {
		return fmt.Sprintf("model_config_list { config { name: 'm' base_path: %q } config { name: 'gone' base_path: '/no/such/folder' } }", model.BasePath)
	}
	servingtest.Check(t, os.WriteFile(filepath.Join(a.BasePath, "1", batchingFileName), []byte("max_batch_size { value: 0 }"), 0o644))
	models := tempFile(t, "models.config", list(b))
	s := startServer(t, nil, "skerry", "serve", "--model_config_file="+models, "--model_config_file_poll_wait_seconds=1",
		"--enable_batching", "--enable_per_model_batching_parameters",
		"--monitoring_config_file="+tempFile(t, "monitoring.config", "prometheus_config { enable: true, path: '/metrics' }"))
	wantAll(t, s.predict("m"), answerOf(20))
	wantAll(t, s.get("/metrics"), "request_count")
	wantAll(t, s.get("/v1/models/gone"), "404", "doesnotexist")
	wantAll(t, s.get("/v2/health/ready"), "200")

	servingtest.Check(t, os.WriteFile(models, []byte(list(a)), 0o644))
	s.awaitLog("max_batch_size must be at least 1")
	wantAll(t, s.predict("m"), answerOf(20))
	servingtest.Check(t, os.Remove(filepath.Join(a.BasePath, "1", batchingFileName)))
	servingtest.Eventually(t, "the new base path", func() bool { return s.predict("m") == answerOf(10) })
}

func TestASocketThatAKilledServerLeftIsTakenOver(t *testing.T) {
	t.Chdir(t.TempDir())
	e := newEndpoint("gRPC", "unix", "grpc", "--grpc_socket_path")
	first, err := e.listen()
	servingtest.Check(t, err)
	if _, err := e.listen(); err == nil {
		t.Error("a socket in use was taken over")
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	first.Close()
	second, err := e.listen()
	servingtest.Check(t, err)
	second.Close()
}
