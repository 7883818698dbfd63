package api

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/record"
)

const libskerry = "../cmd/libskerry/"

func TestRecordedCInterface(t *testing.T) {
	headers := productSources(libskerry+"include/tensorflow/lite/*/*.h", libskerry+"include/tensorflow/lite/*/*/*.h")
	declaration, parameterName := regexp.MustCompile(`(?m)^TFL_CAPI_EXPORT ([^;]+);`), regexp.MustCompile(`(\*|\w) ?\b[a-z]\w*([,)[])`)
	var lines []string
	for _, match := range declaration.FindAllStringSubmatch(headers, -1) {
		line := strings.ReplaceAll(strings.Join(strings.Fields(match[1]), " "), "( ", "(")
		lines = append(lines, parameterName.ReplaceAllString(line, "$1$2"))
	}
	record.Check(t, "c.txt", append(lines, definitionsIn(headers)...), *update)
}

// definitionsIn lists the constants of C headers, and the members of their types. Those of a struct
// have their positions, so none can move, though a new one may follow the last.
func definitionsIn(headers string) (lines []string) {
	headers = regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(headers, "")
	for _, match := range regexp.MustCompile(`\b(struct|union|enum)( \w+)? \{([^}]*)\}`).FindAllStringSubmatch(headers, -1) {
		kind, separator := match[1], ";"
		if kind == "enum" {
			separator = ","
		}
		for i, member := range strings.Split(strings.TrimRight(match[3], separator+" \n"), separator) {
			owner := kind + match[2]
			if kind == "struct" {
				owner += fmt.Sprintf(" %02d", i)
			}
			lines = append(lines, owner+": "+strings.Join(strings.Fields(member), " "))
		}
	}
	return append(lines, regexp.MustCompile(`#define TFLITE_\w+ \d+`).FindAllString(headers, -1)...)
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
