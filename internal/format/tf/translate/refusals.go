package translate

import (
	"regexp"
	"sync"
)

const (
	touchesFiles   = "it touches files, and a model may read only its own assets; feed the contents instead"
	touchesNetwork = "it uses the network or another process, which a model may not"
	customRemedy   = "; move that step out of the model, or supply it as a custom op"
)

// refusals pairs the names of ops that Skerry will not run with the reason. The first match counts.
var refusals = sync.OnceValue(func() (compiled []refusal) {
	for _, row := range [][2]string{
		{`^(Eager)?PyFunc(Stateless)?$`, "it calls Python code, which is not part of the model" + customRemedy},
		{`^Xla`, "it is XLA code, as JAX's jax2tf and Keras on JAX export it; export the model from TensorFlow ops, for Keras with KERAS_BACKEND=tensorflow"},
		{`^(SimpleML|TFDF)`, "it belongs to TensorFlow Decision Forests; run the forest with Yggdrasil Decision Forests, which has a Go port"},
		{
			`^(TFText>|Sentencepiece|Wordpiece|FastWordpiece|FastBertNormalize|(Whitespace|UnicodeScript)Tokenize|TokenizerFromLogits|SplitMergeTokenize|` +
				`RegexSplitWithOffsets|NormalizeUTF8|CaseFoldUTF8|FindSourceOffsets|SentenceFragments|ConstrainedSequence|MaxSpanningTree|RougeL)`,
			"it belongs to TensorFlow Text; tokenize outside the model and feed the ids, or supply it as a custom op",
		},
		{`^IO>`, "it belongs to TensorFlow I/O" + customRemedy},
		{`^Addons>`, "it belongs to TensorFlow Addons" + customRemedy},
		{`^(WriteFile|MatchingFiles|Save(V2|Slices)?|Restore(Slice)?|MergeV2Checkpoints|ImmutableConst|LoadAndRemapMatrix|GenerateVocabRemapping)$`, touchesFiles},
		{`Reader|Summary(File|Db)?Writer|^Write.*Summary$|^(TFRecord|TextLine|CSV|FixedLengthRecord|Sql|MatchingFiles|Save|Load|Snapshot)Dataset`, touchesFiles},
		{`^_?(Host)?(Send|Recv)$|^(Try)?Rpc|^(Collective|Nccl|DataService|Horovod)|^RemoteCall$`, touchesNetwork},
		{`Dataset|Iterator|Queue`, "it belongs to an input pipeline; feed the tensors that the pipeline makes"},
		{`TPU`, "it runs only on a TPU; export the model for the CPU"},
	} {
		compiled = append(compiled, refusal{regexp.MustCompile(row[0]), row[1]})
	}
	return compiled
})

type refusal struct {
	ops    *regexp.Regexp
	reason string
}

// Refusal says why an op has no translation, or returns "" if it is simply unknown.
func Refusal(op string) string {
	for _, refusal := range refusals() {
		if refusal.ops.MatchString(op) {
			return refusal.reason
		}
	}
	return ""
}
