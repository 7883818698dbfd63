package skerry_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

var zooModels = []string{"mobilenet-v2", "resnet-50", "efficientnet-b0", "encoder", "ranker", "lstm"}

// zooTolerance is a share of the largest output, as in the zoo's case.json.
const zooTolerance = 1e-4

func zooFile(t testing.TB, model, name string) string {
	zoo := os.Getenv("SKERRY_ZOO")
	if zoo == "" {
		t.Skip("set SKERRY_ZOO to a folder that bench/zoo.py and bench/zoo_shapes.py have filled")
	}
	return filepath.Join(zoo, model, name)
}

func readNPZ(path string) skerry.Tensors {
	file := must(os.Open(path))
	defer file.Close()
	return must(tensor.ReadNPZ(file, must(file.Stat()).Size()))
}

func TestZooAtOtherShapesFromManyGoroutines(t *testing.T) {
	for _, name := range zooModels {
		t.Run(name, func(t *testing.T) {
			model, arrays := openPath(t, zooFile(t, name, "model")), readNPZ(zooFile(t, name, "shapes.npz"))
			var group sync.WaitGroup
			for caller := range 16 {
				group.Go(func() {
					i := strconv.Itoa(caller % (len(arrays) / 2))
					out, err := model.Run(t.Context(), skerry.Tensors{"x": arrays["x-"+i]})
					if err == nil {
						err = compare(out["y"], arrays["y-"+i])
					}
					if err != nil {
						t.Errorf("at %v: %v", arrays["x-"+i].Shape(), err)
					}
				})
			}
			group.Wait()
		})
	}
}

func TestZooFromTFLite(t *testing.T) {
	for _, name := range zooModels {
		out := must(openPath(t, zooFile(t, name, "peer.tflite")).Run(t.Context(), readNPZ(zooFile(t, name, "inputs.npz"))))
		for _, y := range out {
			if err := compare(y, readNPZ(zooFile(t, name, "expected.npz"))["y"]); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func compare(got, want *tensor.Tensor) error {
	if !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got shape %v, want %v", got.Shape(), want.Shape())
	}
	var largest, difference float64
	values := must(tensor.Values[float32](got))
	for i, value := range must(tensor.Values[float32](want)) {
		largest, difference = max(largest, math.Abs(float64(value))), max(difference, math.Abs(float64(value-values[i])))
	}
	if difference <= zooTolerance*largest {
		return nil
	}
	return fmt.Errorf("off by %g, where the largest output is %g", difference, largest)
}

func TestZooAllocatesNothingWhenWarm(t *testing.T) {
	for _, name := range zooModels {
		t.Run(name, func(t *testing.T) {
			wantNoAllocation(t, openPath(t, zooFile(t, name, "model")), readNPZ(zooFile(t, name, "inputs.npz")))
		})
	}
}

// The peak is a process's own, so the test starts itself again with nothing else to run.
func TestZooPeakMemory(t *testing.T) {
	const weights = 25_636_712 * 4 // Keras counts that many parameters in ResNet50.
	folder := zooFile(t, "resnet-50", "")
	if _, err := os.Stat("/proc/self/status"); err != nil {
		t.Skip("only Linux reports the peak")
	}
	if os.Getenv("SKERRY_TEST_ALONE") == "" {
		alone := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		alone.Env = append(os.Environ(), "SKERRY_TEST_ALONE=1")
		output, err := alone.CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Fatal(err)
		}
		return
	}
	model, inputs := openPath(t, filepath.Join(folder, "model")), readNPZ(filepath.Join(folder, "inputs.npz"))
	for range 5 {
		must(model.Run(t.Context(), inputs))
	}
	kibibytes := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(must(os.ReadFile("/proc/self/status")))[1]
	peak, limit := must(strconv.Atoi(string(kibibytes)))*1024, 2*weights+50_000_000
	if t.Logf("peak %d MB, limit %d MB", peak/1e6, limit/1e6); peak > limit {
		t.Fail()
	}
}
