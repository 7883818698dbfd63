package examples

import (
	"go/build"
	"path/filepath"
	"strings"
	"testing"
)

func TestExamplesBuildOutsideTheModule(t *testing.T) {
	programs, _ := filepath.Glob("*/main.go")
	if len(programs) == 0 {
		t.Fatal("there are no examples")
	}
	for _, program := range programs {
		example, err := build.ImportDir(filepath.Dir(program), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range example.Imports {
			if strings.Contains(path, "/internal/") {
				t.Errorf("%s imports %s", example.Dir, path)
			}
		}
	}
}
