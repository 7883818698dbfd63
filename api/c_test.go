package api

import (
	"regexp"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/record"
)

const libskerry = "../cmd/libskerry/"

func TestRecordedCFunctions(t *testing.T) {
	headers := productSources(libskerry+"include/tensorflow/lite/*/*.h", libskerry+"include/tensorflow/lite/*/*/*.h")
	declaration, parameterName := regexp.MustCompile(`(?m)^TFL_CAPI_EXPORT ([^;]+);`), regexp.MustCompile(`(\*|\w) ?\b[a-z]\w*([,)[])`)
	var lines []string
	for _, match := range declaration.FindAllStringSubmatch(headers, -1) {
		line := strings.ReplaceAll(strings.Join(strings.Fields(match[1]), " "), "( ", "(")
		lines = append(lines, parameterName.ReplaceAllString(line, "$1$2"))
	}
	record.Check(t, "c.txt", lines, *update)
}

// The server's variables are left out, since they follow from its flags.
func TestRecordedVariables(t *testing.T) {
	source := productSources("../*.go", "../cmd/*/*.go", "../internal/*/*.go", libskerry+"internal/*/*.go")
	var lines []string
	for _, match := range regexp.MustCompile(`"(SKERRY_[A-Z_]+)"`).FindAllStringSubmatch(source, -1) {
		lines = append(lines, match[1])
	}
	record.Check(t, "environment.txt", lines, *update)
}
