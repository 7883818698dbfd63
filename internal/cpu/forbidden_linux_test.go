package cpu

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// The ban is systemd's MemoryDenyWriteExecute. It cannot be lifted, so it takes a process of its own.
func TestGoKernelsRunWhereExecutablePagesAreForbidden(t *testing.T) {
	const banning = "SKERRY_TEST_BAN_EXECUTABLE_PAGES"
	if _, err := unix.PrctlRetInt(unix.PR_GET_MDWE, 0, 0, 0, 0); err != nil || len(simd.Available()) == 1 {
		t.Skip("it needs Linux 6.3, and a processor for which code is generated")
	}
	if os.Getenv(banning) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), banning+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	b := bench{T: t}
	b.add(Options{})
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	b.add(Options{})
	g := newGraph(1)
	b.check(g, g.Tanh(g.MatMul(g.input(9, 33), g.weights(33, 70), false, false)))
	for _, device := range b.devices {
		if warnings := device.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "slower Go kernels") {
			t.Errorf("%s warns %q", device.Name(), warnings)
		}
	}
	if name := b.devices[1].Name(); name != "cpu (portable)" {
		t.Errorf("the device that came after the ban is %s", name)
	}
}
