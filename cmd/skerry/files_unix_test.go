//go:build unix

package main

import (
	"bufio"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/skerry-ml/skerry/internal/serving/servingtest"
)

// linkedTo makes a folder of links to the files of a model.
func linkedTo(t *testing.T, model, dir string) string {
	model, err := filepath.Abs(model)
	servingtest.Check(t, err)
	servingtest.Check(t, os.MkdirAll(dir, 0o777))
	for _, name := range []string{"saved_model.pb", "variables"} {
		servingtest.Check(t, os.Symlink(filepath.Join(model, name), filepath.Join(dir, name)))
	}
	return dir
}

func TestEveryCommandThatOpensAModelCanFollowLinks(t *testing.T) {
	model, out := linkedTo(t, network, t.TempDir()), t.TempDir()
	inputs := answersFile(t, "ids", "x")
	for _, args := range [][]string{
		{"run", "--inputs", inputs}, {"bench", "--inputs", inputs, "--seconds", "0.001"}, {"inspect"}, {"opt"}, {"train", "--list"},
		{"grad", "--inputs", inputs, "--wrt", "x"}, {"convert", "-o", filepath.Join(out, "saved")},
	} {
		args = append(args, model)
		wantFailure(t, exitFailed, "--follow-links", args...)
		if got := call(t, append(args, "--follow-links", "--copy-weights")...); got.status != exitDone {
			t.Errorf("skerry %q: %s", args, got.stderr)
		}
	}
}

func TestTheServerFollowsLinksAndCopiesWeightsIfAsked(t *testing.T) {
	t.Parallel()
	blobs, base := t.TempDir(), t.TempDir()
	servingtest.WriteRanker(t, blobs, 10)
	linkedTo(t, blobs, filepath.Join(base, "1"))
	line := []string{"skerry", "serve", "--model_name=a", "--model_base_path=" + base}
	refusing := exec.Command(os.Args[0], append(line[1:], "--host=127.0.0.1", "--port=0", "--rest_api_port="+servingtest.FreePort(t), "--settle=0")...)
	awaitLine(t, refusing, "--follow-links")
	_ = refusing.Process.Kill()
	_ = refusing.Wait()
	for _, flags := range [][]string{{"--follow-links"}, {"--follow-links", "--no-copy", "--copy-weights", "--isolate"}} {
		wantAll(t, startServer(t, nil, append(line, flags...)...).predict("a"), answerOf(10))
	}
}

// awaitLine starts the command, and waits until it prints a line with that text. It returns the rest.
func awaitLine(t *testing.T, command *exec.Cmd, text string) io.Reader {
	t.Helper()
	output, err := command.StdoutPipe()
	servingtest.Check(t, err)
	command.Env, command.Stderr = append(os.Environ(), asCommand+"=1"), command.Stdout
	servingtest.Check(t, command.Start())
	var printed string
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if printed += line; strings.Contains(line, text) {
			return lines
		} else if err != nil {
			t.Fatalf("%q ended without %q: %s", command.Args, text, printed)
		}
	}
}

func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	servingtest.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if contents[path] = ""; err == nil && !entry.IsDir() {
			contents[path] = readText(t, path)
		}
		return err
	}))
	return contents
}

// oldOutputs fills a folder, and returns a command line for each thing in it that writes over that.
func oldOutputs(t *testing.T, dir, model, inputs, data string) (lines [][]string) {
	for _, name := range []string{"out.npz", "out.json", "out.tflite", "out.mlir"} {
		servingtest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte("older"), 0o666))
	}
	saved := copyModel(t, ranker, filepath.Join(dir, "saved"))
	return [][]string{
		{"run", model, "--inputs", inputs, "-o", filepath.Join(dir, "out.npz")},
		{"grad", model, "--inputs", inputs, "--wrt", "*", "-o", filepath.Join(dir, "out.json")},
		{"convert", model, "-o", filepath.Join(dir, "out.tflite")},
		{"convert", model, "-o", filepath.Join(dir, "out.mlir"), "--feed", "x:float32:1x4", "--feed", "ids:int32:1x2"},
		{"convert", model, "-o", saved},
		{"convert", model, "-o", filepath.Join(dir, "new", "1")},
		{"train", model, "--data", data, "--prediction", "softmax", "-o", saved},
	}
}

func TestAFullDiskLeavesTheOldOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lines := oldOutputs(t, dir, network, answersFile(t, "ids", "x"), answersFile(t, "ids", "x", "classes"))
	before := contentsOf(t, dir)
	for _, line := range lines {
		// A limit on the size of files fails a write as a full disk does, and needs no privileges.
		command := exec.Command("sh", append([]string{"-c", `ulimit -f 0 && exec "$0" "$@"`, os.Args[0]}, line...)...)
		command.Env = append(os.Environ(), asCommand+"=1")
		output, _ := command.CombinedOutput()
		wantAll(t, string(output), "cannot write "+dir, syscall.EFBIG.Error())
		if command.ProcessState.ExitCode() != exitFailed || strings.Contains(string(output), ".skerry-") || !maps.Equal(contentsOf(t, dir), before) {
			t.Errorf("skerry %q ends with %v and %s, or changes the folder", line, command.ProcessState, output)
		}
	}
}

// withoutPrivileges makes permissions count for a test that root runs, and returns a folder of its own.
func withoutPrivileges(t *testing.T) (dir string, drop func()) {
	dir = t.TempDir()
	servingtest.Check(t, os.Chmod(filepath.Dir(dir), 0o755))
	return dir, func() {
		const nobody = 65534
		if os.Geteuid() != 0 {
			return
		}
		servingtest.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }))
		if err := syscall.Seteuid(nobody); err != nil {
			t.Skip(err)
		}
		t.Cleanup(func() { servingtest.Check(t, syscall.Seteuid(0)) })
		if _, err := os.Stat(dir); err != nil {
			t.Skip(err)
		}
	}
}

func TestReadOnlyFolders(t *testing.T) {
	dir, drop := withoutPrivileges(t)
	model, inputs, data := copyModel(t, network, filepath.Join(dir, "model")), filepath.Join(dir, "in.npz"), filepath.Join(dir, "data.npz")
	servingtest.Check(t, os.Rename(answersFile(t, "ids", "x"), inputs))
	servingtest.Check(t, os.Rename(answersFile(t, "ids", "x", "classes"), data))
	lines := oldOutputs(t, dir, model, inputs, data)
	drop()
	setMode := func(mode fs.FileMode, paths ...string) {
		for _, path := range paths {
			servingtest.Check(t, os.Chmod(path, mode))
			t.Cleanup(func() { _ = os.Chmod(path, 0o755) })
		}
	}
	setMode(0o555, dir, model, filepath.Join(model, "variables"))
	before := contentsOf(t, dir)
	succeed(t, "run", model, "--inputs", inputs)
	refuseAll := func(lines [][]string, message string) {
		for _, line := range lines {
			if got := call(t, line...); got.status != exitFailed || !strings.Contains(got.stderr, message) || !maps.Equal(contentsOf(t, dir), before) {
				t.Errorf("skerry %q gives %+v, or changes the folder", line, got)
			}
		}
	}
	refuseAll(lines, "permission denied")

	setMode(0o755, dir)
	setMode(0o555, filepath.Join(dir, "out.npz"), filepath.Join(dir, "saved"))
	refuseAll([][]string{lines[0], lines[4]}, "it exists and is read-only")
}

func TestCtrlCLeavesTheOldOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saved := copyModel(t, ranker, filepath.Join(dir, "saved"))
	before := contentsOf(t, dir)
	command := exec.Command(os.Args[0], "train", network, "--data", answersFile(t, "ids", "x", "classes"), "-o", saved, "--prediction", "softmax", "--epochs", "1000000", "--json")
	rest := awaitLine(t, command, "loss")
	servingtest.Check(t, command.Process.Signal(os.Interrupt))
	output, _ := io.ReadAll(rest)
	if _ = command.Wait(); command.ProcessState.ExitCode() != exitFailed || !maps.Equal(contentsOf(t, dir), before) {
		t.Errorf("it ends with %v, or changes the folder", command.ProcessState)
	}
	wantAll(t, string(output), "skerry: interrupted")
}

func TestCtrlCEndsAWaitForAPipe(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "inputs.json")
	servingtest.Check(t, syscall.Mkfifo(pipe, 0o666))
	var output strings.Builder
	command := exec.Command(os.Args[0], "run", ranker, "--inputs", pipe)
	command.Env, command.Stderr = append(os.Environ(), asCommand+"=1"), &output
	servingtest.Check(t, command.Start())
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // This returns once the command has opened it.
	servingtest.Check(t, err)
	defer writer.Close()
	servingtest.Check(t, command.Process.Signal(os.Interrupt))
	if _ = command.Wait(); command.ProcessState.ExitCode() != exitFailed || output.String() != "skerry: interrupted\n" {
		t.Errorf("it ends with %v and %s", command.ProcessState, &output)
	}
}

func TestAPipeAmongTheSamplesOrAsACheckpointIsRefused(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "sample.npz")
	servingtest.Check(t, syscall.Mkfifo(pipe, 0o666))
	for _, args := range [][]string{
		{"convert", network, "-o", filepath.Join(dir, "out.tflite"), "--quantize", "int8", "--calibration", dir},
		{"convert", network, "-o", filepath.Join(dir, "out.tflite"), "--quantize", "int8", "--calibration", pipe},
		{"train", network, "--data", answersFile(t, "ids", "x", "classes"), "-o", filepath.Join(dir, "out"), "--prediction", "softmax", "--checkpoint", pipe},
	} {
		wantAll(t, call(t, args...).stderr, "sample.npz is a pipe")
	}
}

func TestOutputFollowsALinkAndKeepsAFilePrivate(t *testing.T) {
	target, link := tempFile(t, "target.json", "older"), filepath.Join(t.TempDir(), "link.json")
	servingtest.Check(t, os.Chmod(target, 0o600))
	servingtest.Check(t, os.Symlink(target, link))
	succeed(t, "run", counter, "--input", "2", "-o", link)
	if info, _ := os.Stat(target); readText(t, target) != `{"total":2}`+"\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("the target has mode %v, and holds %q", info.Mode(), readText(t, target))
	}
}
