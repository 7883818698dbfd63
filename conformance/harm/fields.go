package harm

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
)

// A field is one place in a decoded file.
type field struct {
	kind  string // Fields of one kind can take each other's values.
	value reflect.Value
	set   func(reflect.Value)
}

type fields struct {
	all    []field
	kinds  []string
	byKind map[string][]field
}

// changeFields changes a few of the exported fields that root leads to, however deep.
func changeFields(random *rand.Rand, root any) (what string) {
	f := &fields{byKind: map[string][]field{}}
	f.gather(field{value: reflect.ValueOf(root).Elem()})
	var changes []string
	for range oneOf(random, 1, 1, 2, 3) {
		chosen := oneOf(random, f.all...)
		if random.IntN(3) == 0 { // So rare kinds get their turn.
			chosen = oneOf(random, f.byKind[oneOf(random, f.kinds...)]...)
		}
		value := changed(random, chosen.value, oneOf(random, f.byKind[chosen.kind]...).value)
		changes = append(changes, fmt.Sprintf("%s from %s to %s", chosen.kind, describe(chosen.value), describe(value)))
		chosen.set(value)
	}
	return strings.Join(changes, "; ")
}

func describe(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return fmt.Sprint(v.Len(), " items")
	case reflect.String:
		return fmt.Sprintf("%.60q", v)
	}
	return fmt.Sprint(v)
}

// gather adds here, and the fields within it.
func (f *fields) gather(here field) {
	switch v := here.value; v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if here.value = v.Elem(); !v.IsNil() {
			if here.set != nil && v.Kind() == reflect.Pointer {
				here.set = here.value.Set
			}
			f.gather(here)
		}
		return
	case reflect.Struct:
		for member, value := range v.Fields() {
			if member.IsExported() {
				f.gather(field{v.Type().Name() + "." + member.Name, value, value.Set})
			}
		}
		return
	case reflect.Slice:
		if v.Len() == 0 {
			return
		}
		for i := 0; i < min(v.Len(), 2000) && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			f.gather(field{here.kind + "[]", v.Index(i), v.Index(i).Set})
		}
	case reflect.Map:
		if v.Len() == 0 {
			return
		}
		for _, key := range sortedKeys(v) {
			f.gather(field{fmt.Sprint(here.kind, "[", key, "]"), v.MapIndex(key), func(to reflect.Value) { v.SetMapIndex(key, to) }})
		}
	}
	if here.set == nil { // It is the root.
		return
	}
	if f.byKind[here.kind] == nil {
		f.kinds = append(f.kinds, here.kind)
	}
	f.all, f.byKind[here.kind] = append(f.all, here), append(f.byKind[here.kind], here)
}

func sortedKeys(m reflect.Value) []reflect.Value {
	return slices.SortedFunc(slices.Values(m.MapKeys()), func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}

// changed returns another value of v's type, which may be that of its peer.
func changed(random *rand.Rand, v, peer reflect.Value) reflect.Value {
	next := reflect.New(v.Type()).Elem()
	switch {
	case peer.Type() == v.Type() && random.IntN(3) == 0 && (!v.Comparable() || !v.Equal(peer)):
		next.Set(peer)
	case v.Kind() == reflect.Bool:
		next.SetBool(!v.Bool())
	case v.CanInt():
		next.SetInt(oddInteger(random, v.Int()))
	case v.CanUint():
		next.SetUint(uint64(oddInteger(random, int64(v.Uint()))))
	case v.CanFloat():
		next.SetFloat(oneOf(random, 0, -v.Float(), v.Float()*1e6, 1e-40, math.MaxFloat32, math.Inf(1), math.NaN()))
	case v.Kind() == reflect.String:
		old := v.String()
		next.SetString(oneOf(random, "", old+":1", "^"+old, strings.ToValidUTF8(old[:len(old)/2], ""), fmt.Sprint(peer)))
	case v.Kind() == reflect.Map:
		keys := sortedKeys(v)
		next = reflect.MakeMap(v.Type())
		for _, i := range random.Perm(len(keys))[min(1, len(keys)):] {
			next.SetMapIndex(keys[i], v.MapIndex(keys[i]))
		}
	case v.Len() > 0:
		return changedSlice(random, reflect.AppendSlice(next, v))
	}
	return next
}

// changedSlice changes bytes, or else drops, repeats or swaps items.
func changedSlice(random *rand.Rand, v reflect.Value) reflect.Value {
	i, j := random.IntN(v.Len()), random.IntN(v.Len())
	if v.Type().Elem().Kind() == reflect.Uint8 && random.IntN(5) > 0 {
		changeBytes(random, v.Bytes())
		return v
	}
	switch random.IntN(4) {
	case 0:
		return v.Slice(0, i)
	case 1:
		return reflect.AppendSlice(v.Slice(0, i), v.Slice(i+1, v.Len()))
	case 2:
		return reflect.Append(v, v.Index(i))
	}
	reflect.Swapper(v.Interface())(i, j)
	return v
}
