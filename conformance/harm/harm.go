// Package harm damages the files of models, for the tests that Skerry survives them. The same
// random numbers give the same damage.
package harm

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

// Model chooses one of a model's files, given by name, and returns a damaged copy of it and what was done.
func Model(random *rand.Rand, files map[string][]byte) (name string, data []byte, what string) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if len(files[name]) > 0 {
			names = append(names, slices.Repeat([]string{name}, weightOf(name))...)
		}
	}
	name = oneOf(random, names...)
	data, what = damage(random, name, slices.Clone(files[name]))
	return name, data, what
}

// weightOf favours the files that hold structure over those that hold only weights or words.
func weightOf(name string) int {
	switch base := path.Base(name); {
	case strings.HasPrefix(base, "saved_model."):
		return 12
	case strings.HasSuffix(base, ".index"):
		return 3
	}
	return 1
}

// damage changes fields most often: a cut or a changed byte seldom gets past the reader.
func damage(random *rand.Rand, name string, data []byte) (damaged []byte, what string) {
	switch choice := random.IntN(10); {
	case choice == 0:
		size := random.IntN(len(data))
		return data[:size], fmt.Sprintf("cut to %d bytes", size)
	case choice <= 2:
	case schema.Is(data):
		damaged, what = changeLite(random, data)
	case strings.HasSuffix(name, ".index"):
		damaged, what = changeIndex(random, data)
	case strings.Contains(path.Ext(name), ".pb"):
		damaged, what = changeGraph(random, name, data)
	}
	if damaged != nil {
		return damaged, what
	}
	var places []int
	for range 1 + random.IntN(4) {
		places = append(places, changeBytes(random, data))
	}
	return data, fmt.Sprint("bytes changed at ", places)
}

// changeBytes changes a byte or an aligned word, often near an end, where most files keep their structure.
func changeBytes(random *rand.Rand, data []byte) (at int) {
	near := random.IntN(min(len(data), 4096))
	at = oneOf(random, random.IntN(len(data)), near, len(data)-1-near)
	if word := data[at&^3:]; len(word) >= 4 && random.IntN(2) == 0 {
		binary.LittleEndian.PutUint32(word, uint32(oddInteger(random, int64(binary.LittleEndian.Uint32(word)))))
	} else {
		data[at] ^= oneOf(random, 1<<random.IntN(8), byte(1+random.IntN(255)))
	}
	return at
}

func oddInteger(random *rand.Rand, old int64) int64 {
	return oneOf(random, old+1, old-1, old*2, -old, 0, -1, -2, 1, 2, 3, random.Int64N(24), random.Int64N(300),
		1<<random.IntN(63), 1<<random.IntN(31), math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64)
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
