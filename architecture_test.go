package skerry_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	modulePath       = "github.com/skerry-ml/skerry"
	architecturePage = "docs/architecture.md"
)

// importsByPackage reads every file but the tests, whatever its platform. The module's own packages go by their folders.
func importsByPackage() map[string][]string {
	imports := map[string][]string{}
	check(fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		list := imports[path.Dir(name)]
		for _, spec := range must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)).Imports {
			imported := must(strconv.Unquote(spec.Path.Value))
			if rest, isOwn := strings.CutPrefix(imported, modulePath); isOwn {
				imported = path.Clean("." + rest)
			}
			list = append(list, imported)
		}
		imports[path.Dir(name)] = list
		return nil
	}))
	return imports
}

// layersOnThePage reads the table of layers, and the table of packages under the heading of each.
func layersOnThePage() (layerOf map[string]string, mayImport map[string][]string) {
	layerOf, mayImport = map[string]string{}, map[string][]string{}
	_, section, _ := strings.Cut(string(must(os.ReadFile(architecturePage))), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	linked, quoted := regexp.MustCompile(`^ \[(\w+)\]`), regexp.MustCompile("`([^`]+)`")
	var layer string
	for line := range strings.Lines(section) {
		if heading, ok := strings.CutPrefix(line, "### "); ok {
			layer = strings.TrimSpace(heading)
		}
		cells := strings.Split(line, "|")
		if len(cells) < 3 {
			continue
		}
		if name := linked.FindStringSubmatch(cells[1]); name != nil {
			mayImport[name[1]] = strings.Split(strings.TrimSpace(cells[2]), ", ")
		}
		for _, name := range quoted.FindAllStringSubmatch(cells[1], -1) {
			layerOf[name[1]] = layer
		}
	}
	return layerOf, mayImport
}

// reached returns start, and all that the edges lead to from there.
func reached(edges map[string][]string, start string) map[string]bool {
	seen := map[string]bool{start: true}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen
}

func TestImportsFollowTheArchitecture(t *testing.T) {
	imports := importsByPackage()
	layerOf, mayImport := layersOnThePage()
	for name := range layerOf {
		if _, exists := imports[name]; !exists {
			t.Errorf("%s lists %s, which is no package", architecturePage, name)
		}
	}
	for layer, below := range mayImport {
		if slices.ContainsFunc(below, func(other string) bool { return reached(mayImport, other)[layer] }) {
			t.Errorf("the layer %s rests on itself", layer)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		layer := layerOf[name]
		if mayImport[layer] == nil {
			t.Errorf("%s puts the package %s in no layer", architecturePage, name)
			continue
		}
		allowed := reached(mayImport, layer)
		for _, imported := range slices.Compact(slices.Sorted(slices.Values(imports[name]))) {
			if other, isOwn := layerOf[imported]; isOwn && !allowed[other] {
				t.Errorf("%s imports %s, but the layer %s does not rest on %s", name, imported, layer, other)
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheyUse(t *testing.T) {
	imports := importsByPackage()
	for _, public := range []string{".", "tensor", "convert", "train", "serve", "pjrt"} {
		linked := reached(imports, public)
		for heavy, user := range map[string]string{"google.golang.org/grpc": "serve", "github.com/ebitengine/purego": "pjrt", "gocloud.dev/blob": "", "C": ""} {
			if linked[heavy] != (public == user) {
				t.Errorf("whether %s links %s is %v", public, heavy, linked[heavy])
			}
		}
	}
}
