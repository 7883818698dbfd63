package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/skerry-ml/skerry/conformance/harm"
)

// A model is a case of the corpus, whose folder docs/testing.md describes.
type model struct {
	Model string
	Args  []string

	folder string
	files  map[string][]byte
}

// readCorpus lists a small model several times, since its copies cost less.
func readCorpus(corpus string) (models []*model, err error) {
	paths, _ := filepath.Glob(filepath.Join(corpus, "*", "case.json"))
	if len(paths) == 0 {
		return nil, fmt.Errorf("there are no cases in %q; give -corpus or set SKERRY_CORPUS", corpus)
	}
	for _, path := range paths {
		m := &model{folder: filepath.Dir(path), files: map[string][]byte{}}
		size, err := m.read()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.folder, err)
		}
		if models = append(models, m); size < 256<<10 {
			models = append(models, m, m)
		}
	}
	return models, nil
}

func (m *model) read() (size int, err error) {
	folder := os.DirFS(m.folder)
	text, err := fs.ReadFile(folder, "case.json")
	if err = cmp.Or(err, json.Unmarshal(text, m)); err != nil {
		return 0, err
	}
	err = fs.WalkDir(folder, strings.TrimSuffix(m.Model, "/"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.files[name], err = fs.ReadFile(folder, name)
			size += len(m.files[name])
		}
		return err
	})
	return size, err
}

// writeDamaged writes a copy of m into a folder, and says how it is damaged.
func (m *model) writeDamaged(random *rand.Rand, folder string) (what string, err error) {
	damagedName, damaged, what := harm.Model(random, m.files)
	for name, data := range m.files {
		if name == damagedName {
			data = damaged
		}
		path := filepath.Join(folder, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%s/%s: %s", filepath.Base(m.folder), damagedName, what), nil
}
