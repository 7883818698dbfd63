package table

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A table must agree with a map after any changes, and so must every table that came before it.
func TestTableAgreesWithMap(t *testing.T) {
	keys := rapid.SampledFrom([]string{"", "a", "b", "ab", "\x00", "島", strings.Repeat("long", 50), "c", "d", "e", "f", "g"})
	values := rapid.SampledFrom([]string{"", "1", "2", strings.Repeat("v", 127), strings.Repeat("w", 300)})
	rapid.Check(t, func(t *rapid.T) {
		tables, wanted := []*Table{{}}, []map[string]string{{}}
		for step := range rapid.IntRange(1, 30).Draw(t, "steps") {
			batch, want := &Batch{}, maps.Clone(wanted[step])
			for _, key := range rapid.SliceOfN(keys, 0, 12).Draw(t, "keys") {
				if rapid.Bool().Draw(t, "removes") {
					batch.Remove(key)
					delete(want, key)
				} else {
					want[key] = values.Draw(t, "value")
					batch.Set(key, want[key])
				}
			}
			tables, wanted = append(tables, tables[step].With(batch)), append(wanted, want)
		}
		for i, table := range tables {
			if got := maps.Collect(table.All()); !maps.Equal(got, wanted[i]) || table.Len() != len(got) {
				t.Fatalf("table %d has %d keys and the entries %q, want %q", i, table.Len(), got, wanted[i])
			}
			key := keys.Draw(t, "key")
			want, present := wanted[i][key]
			if got, found := table.Find(key); got != want || found != present {
				t.Fatalf("table %d finds %q, %v for %q, want %q, %v", i, got, found, key, want, present)
			}
		}
	})
}

func TestSmallChangesKeepFewLayers(t *testing.T) {
	table := &Table{}
	for i := range 5000 {
		batch := &Batch{}
		batch.Set(string(rune(i)), "")
		if table = table.With(batch); len(table.layers) > 7 {
			t.Fatalf("%d keys lie in %d layers", table.Len(), len(table.layers))
		}
	}
}
