package format

// Mapped is a Source whose constants may lie in mapped files.
type Mapped interface {
	// CheckFiles fails if one of those has been cut short. Nothing read from it since can be trusted.
	CheckFiles() error
}
