package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/hashing"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/packed"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// HashBucket is (strings) {function: farm, murmur or sip; key; num_buckets}: the remainder of
	// each string's hash, as an int64. Only sip takes a key, of two integers.
	HashBucket ir.Opcode = "hash_bucket"
	// Fingerprint is (x, method): eight bytes for each entry of x's first axis. The method is "farmhash64".
	Fingerprint ir.Opcode = "fingerprint"
)

const fingerprintBytes = 8

func hashDefs() []Def {
	return onTensors(
		Def{Code: HashBucket, Args: 1, Infer: checked(perString(tensor.Int64), wantHashFunction), Eval: evalHashBucket},
		Def{Code: Fingerprint, Args: 2, Infer: inferFingerprint, Eval: evalFingerprint},
	)
}

func wantHashFunction(op *ir.Op) error {
	return cmp.Or(
		wantChoice(op, "function", "farm", "murmur", "sip"),
		wantPositive("num_buckets", ir.Size(op.Attrs.Int("num_buckets"))),
		want(op.Attrs.Text("function") != "sip" || len(op.Attrs.Ints("key")) == 2, "the key must be two integers"))
}

func evalHashBucket(c *Call) error {
	hash := hashing.Fingerprint
	switch c.Op.Attrs.Text("function") {
	case "murmur":
		hash = hashing.Murmur
	case "sip":
		key := c.Op.Attrs.Int64s("key")
		hash = func(s string) uint64 { return hashing.Sip([2]uint64{uint64(key[0]), uint64(key[1])}, s) }
	}
	buckets := uint64(c.Op.Attrs.Int64("num_buckets"))
	mapInto(valuesOf[int64](c.Out(0)), stringsIn(c, 0), func(s string) int64 { return int64(hash(s) % buckets) })
	return nil
}

func inferFingerprint(op *ir.Op) ([]ir.Type, error) {
	t := ir.Shaped(tensor.Uint8, op.Args[0].Type.Dim(0), ir.Size(fingerprintBytes))
	return []ir.Type{t}, cmp.Or(wantMinRank("the input", op.Args[0], 1), wantString("the method", op.Args[1]))
}

func evalFingerprint(c *Call) error {
	x, out := c.In(0), rawOf[uint64](c.Out(0))
	if method := stringsIn(c, 1)[0]; method != "farmhash64" {
		return fault.Invalid(`the method must be "farmhash64", not %q`, method)
	}
	if x.DType() == tensor.String {
		hashes := make([]uint64, x.Len())
		mapInto(hashes, valuesOf[string](x), hashing.Fingerprint)
		if x = tensor.Of(hashes); len(hashes) == len(out) { // A single string is not hashed twice.
			copy(out, hashes)
			return nil
		}
	}
	rows := packed.RowsOf(x, x.Len()/max(len(out), 1))
	for row := range out {
		out[row] = hashing.Fingerprint(rows.Pack(row))
	}
	return nil
}
