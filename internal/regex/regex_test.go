package regex

import (
	"runtime"
	"strings"
	"testing"
)

func TestManyGroupsTakeLittleMemory(t *testing.T) {
	re, err := Compile("(x)" + strings.Repeat("(a?)", 2000))
	if err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := re.Replace("x"+strings.Repeat("a", 100), ParseRewrite(`\9\1`, false))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || got != "ax" || allocated > 8<<20 {
		t.Errorf("it allocates %d bytes, and gives %q with the error %v", allocated, got, err)
	}
}

func TestFewLargePatternsAreKept(t *testing.T) {
	for _, first := range "abcd" {
		if _, err := Compile(string(first) + `\pL{700}`); err != nil {
			t.Fatal(err)
		}
	}
	kept := 0
	for range cache.Range {
		kept++
	}
	if kept > 2 {
		t.Errorf("%d patterns are kept", kept)
	}
}
