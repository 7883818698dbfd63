package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/internal/userfile"
	"github.com/skerry-ml/skerry/tensor"
)

// Files returns the dataset in a .npz or .npy file, which has a sample in each row, or in a folder,
// which has one in each file.
func Files(name string) Dataset {
	return func(target Target, sink Sink) error {
		info, err := os.Stat(name)
		if err != nil {
			return fault.Invalid("%w", err)
		}
		read := readNPZ
		if info.IsDir() {
			read = readFolder
		} else if extensionOf(name) == ".npy" {
			read = readNPY
		}
		if err := userfile.CheckPlain(name, info); err != nil && !info.IsDir() {
			return err
		}
		if err := read(name, target, sink); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
}

func extensionOf(name string) string { return strings.ToLower(filepath.Ext(name)) }

var sampleExtensions = []string{".npy", ".npz", ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".wav"}

// readFolder reads subfolders too. For a stateful model, each folder is a sequence.
func readFolder(dir string, target Target, sink Sink) error {
	files := folder.OnDisk(dir, folder.Options{FollowLinks: true})
	names, err := listSamples(files)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fault.Invalid("the folder has no samples, which are files that end in %s", strings.Join(sampleExtensions, " "))
	}
	sink.Expect(len(names))
	for i, name := range names {
		named, err := target.readSample(files, name)
		if err == nil {
			err = target.give(sink, named, i > 0 && path.Dir(name) == path.Dir(names[i-1]))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// listSamples leaves out hidden files, and notes such as a list of labels.
func listSamples(files *folder.Folder) (names []string, err error) {
	err = files.Walk(".", func(name string, isDir bool) error {
		if !isDir && slices.Contains(sampleExtensions, extensionOf(name)) {
			names = append(names, name)
		}
		return nil
	})
	order := map[string][2]string{}
	for _, name := range names {
		order[name] = [2]string{padNumbers(path.Dir(name)), padNumbers(name)}
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(order[a][0], order[b][0]), cmp.Compare(order[a][1], order[b][1]))
	})
	return names, err
}

var number = regexp.MustCompile(`\d+`)

// padNumbers makes frame2 sort before frame10.
func padNumbers(name string) string {
	return number.ReplaceAllStringFunc(name, func(digits string) string { return fmt.Sprintf("%020s", digits) })
}

func (t Target) readSample(files *folder.Folder, name string) (map[string]*tensor.Tensor, error) {
	info, err := files.Stat(name)
	if err == nil {
		err = userfile.CheckPlain(files.Path(name), info)
	}
	if err != nil {
		return nil, err
	}
	data, err := userfile.Read(files.Path(name))
	if err != nil {
		return nil, err
	}
	if extensionOf(name) == ".npz" {
		return tensor.ReadNPZ(bytes.NewReader(data), int64(len(data)))
	}
	port, err := t.onlyPort()
	if err != nil {
		return nil, err
	}
	value, err := tensorio.DecodeFile(name, data, typeOf(port), t.Scaling)
	return map[string]*tensor.Tensor{port.Name: value}, err
}
