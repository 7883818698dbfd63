package format

// A Describer is a Source whose file says things about itself that running it does not need.
type Describer interface {
	Details() Details
}

// Details are for people to read.
type Details struct {
	Metadata []Fact       `json:"metadata,omitempty"`
	Files    []PackedFile `json:"packed_files,omitempty"`
}

// A Fact is one entry of a model's metadata.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A PackedFile lies within the model's file, as a list of labels may.
type PackedFile struct {
	Name  string `json:"name"`
	Bytes uint64 `json:"bytes"`
}
