package ops

import (
	"cmp"
	"iter"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// SkipGrams is (sentence) {width, skip, shorter}: each choice of width words in their order, with at
// most skip others between two of them, joined by spaces. With shorter, a choice of fewer words
// follows those that begin with it. A sentence of fewer than width words has none.
const SkipGrams ir.Opcode = "skip_grams"

func skipGramDefs() []Def {
	return onTensors(Def{Code: SkipGrams, Args: 1, Eval: evalSkipGrams, Infer: func(op *ir.Op) ([]ir.Type, error) {
		width, skip := op.Attrs.Int("width"), op.Attrs.Int("skip")
		return []ir.Type{anyVector(tensor.String)}, cmp.Or(wantString("the sentence", op.Args[0]),
			want(width >= 1 && skip >= 0, "the width %d must be at least 1, and the skip %d at least 0", width, skip),
			wantAtMost("the width", width, limits.NGramWidth))
	}})
}

func evalSkipGrams(c *Call) error {
	if err := c.reserveText(0, 32); err != nil {
		return err
	}
	words := strings.FieldsFunc(stringsIn(c, 0)[0], func(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' })
	grams := skipGrams(words, c.Op.Attrs.Int("width"), min(c.Op.Attrs.Int("skip"), len(words)), c.Op.Attrs.Bool("shorter"))
	count, total, size := 0, 0, 0
	for gram := range grams {
		if count, total, size = count+1, total+len(gram), size+text.JoinedSize(gram, " "); total > limits.SkipGramWords {
			return fault.Limit("the skip-grams have more than %d words in all", limits.SkipGramWords)
		}
	}
	out, err := c.NewOut(0, count)
	if err != nil {
		return err
	}
	block, err := c.stringBlock(int64(size))
	if err != nil {
		return err
	}
	next := valuesOf[string](out)
	for gram := range grams {
		next[0], block = takeString(text.AppendJoined(block, gram, " "))
		next = next[1:]
	}
	return nil
}

// skipGrams yields each choice of words, in a slice that it then reuses.
func skipGrams(words []string, width, skip int, shorter bool) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var extend func(gram []string, first, last int) bool
		extend = func(gram []string, first, last int) bool {
			if !shorter { // Leave enough words to finish with.
				last = min(last, len(words)-width+len(gram))
			}
			for i := first; i <= min(last, len(words)-1) && len(gram) < width; i++ {
				if !extend(append(gram, words[i]), i+1, i+1+skip) {
					return false
				}
			}
			wanted := len(gram) == width || shorter && len(gram) > 0
			return !wanted || yield(gram)
		}
		if len(words) >= width {
			extend(make([]string, 0, width), 0, len(words))
		}
	}
}
