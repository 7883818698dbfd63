package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/hashing"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/packed"
	"github.com/skerry-ml/skerry/tensor"
)

// TensorFlow's dense hash tables show their buckets: they export and import a row for each, and
// reserve a key for the empty ones and a key for the deleted ones. Such a table has the attributes
// empty_key, deleted_key, initial_num_buckets and max_load_factor. It is stored like any other.

func (t tableState) hasBuckets() bool { return t.reserved != nil }

func wantBuckets(attrs ir.Attrs) error {
	empty, deleted := attrs.Constant("empty_key"), attrs.Constant("deleted_key")
	if empty == nil {
		return nil
	}
	key, buckets, load := attrs.Types("types")[0], attrs.Int("initial_num_buckets"), attrs.Float("max_load_factor")
	if deleted == nil || !empty.Type.Equal(key) || !deleted.Type.Equal(key) || key.Rank() > 1 {
		return fault.Invalid("the empty key and the deleted key must be two scalars or two vectors of one type")
	}
	reserved := reservedKeys(attrs)
	return cmp.Or(
		want(key.DType == tensor.String || key.DType.IsInteger(), "the keys must be strings or integers, not %v", key.DType),
		want(reserved[0] != reserved[1], "the empty key and the deleted key must differ"),
		want(buckets >= 4 && buckets&(buckets-1) == 0, "the number of buckets must be a power of two from 4 up, not %d", buckets),
		want(0 < load && load < 1, "the load factor must be between 0 and 1, not %v", load))
}

// reservedKeys returns the empty key and the deleted key, packed, or nil if the table has no buckets.
func reservedKeys(attrs ir.Attrs) (keys []string) {
	if attrs.Constant("empty_key") == nil {
		return nil
	}
	for _, name := range []string{"empty_key", "deleted_key"} {
		key := attrs.Constant(name).Tensor()
		keys = append(keys, packed.RowsOf(key, key.Len()).Pack(0))
	}
	return keys
}

func (t tableState) reservedKeyError() error {
	return fault.Invalid("table %q reserves the keys %v and %v", t.Name, t.keyTensor(t.reserved[0]), t.keyTensor(t.reserved[1]))
}

// entriesInBuckets drops the axis of size 1 that a matrix of buckets gives to scalars.
func entriesInBuckets(buckets *tensor.Tensor, entry ir.Type) *tensor.Tensor {
	if shape := buckets.Shape(); entry.Rank() == 0 && len(shape) == 2 && shape[1] == 1 {
		return buckets.Reshape(shape[0])
	}
	return buckets
}

// exportBuckets lays the entries out as TensorFlow would if they were inserted into a new table.
func (t tableState) exportBuckets(c *Call) error {
	count := t.Table.Int("initial_num_buckets")
	for float64(t.contents.Len()) > float64(count)*t.Table.Float("max_load_factor") {
		if count >= limits.TableBuckets {
			return fault.Limit("table %q needs more than %d buckets", t.Name, limits.TableBuckets)
		}
		count *= 2
	}
	keys, keysErr := c.NewOut(0, count, intmath.Product(t.key.Shape()))
	values, err := c.NewOut(1, count, intmath.Product(t.value.Shape()))
	if err = cmp.Or(keysErr, err); err != nil {
		return err
	}
	fillWith(keys, t.Table.Constant("empty_key").Tensor())
	keyRows, valueRows := packed.RowsOf(keys, keys.Shape()[1]), t.valueRows(values)
	for key, value := range t.contents.All() {
		bucket := int(bucketHash(t.keyTensor(key)) & uint64(count-1))
		for probe := 1; keyRows.Pack(bucket) != t.reserved[0]; probe++ {
			bucket = (bucket + probe) & (count - 1)
			if err := c.tick(1); err != nil { // All keys may want one bucket.
				return err
			}
		}
		keyRows.Unpack(bucket, key)
		valueRows.Unpack(bucket, value)
	}
	return nil
}

func bucketHash(key *tensor.Tensor) (hash uint64) {
	for i := range key.Len() {
		var part uint64
		if key.DType() == tensor.String {
			part = hashing.Murmur(valuesOf[string](key)[i])
		} else {
			part = uint64(int64At(key, i))
		}
		if key.Len() == 1 {
			return part
		}
		hash = hashing.Mix(hash, part)
	}
	return hash
}
