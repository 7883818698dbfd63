package tflite

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

// maxShownText is the size above which metadata is described and not shown.
const maxShownText = 200

// Details lists the metadata, and the files of the zip archive that may follow the model.
func (s *source) Details() (details format.Details) {
	add := func(name, value string) {
		if value != "" {
			details.Metadata = append(details.Metadata, format.Fact{Name: name, Value: value})
		}
	}
	add("written by", s.model.Description)
	card := slices.IndexFunc(s.model.Metadata, func(entry schema.Metadata) bool { return entry.Name == schema.CardName })
	for i, entry := range s.model.Metadata {
		switch text, isShown := shownText(entry.Data); {
		case i == card:
			s.describeCard(entry.Data, add)
		case isShown:
			add(entry.Name, text)
		default:
			add(entry.Name, fmt.Sprint(len(entry.Data), " bytes"))
		}
	}
	if archive, _ := zip.NewReader(bytes.NewReader(s.file.Bytes), int64(len(s.file.Bytes))); archive != nil { // Most models have none.
		for _, file := range archive.File {
			details.Files = append(details.Files, format.PackedFile{Name: file.Name, Bytes: file.UncompressedSize64})
		}
	}
	return details
}

// shownText returns metadata that is a short text, without the zeros that pad it.
func shownText(data []byte) (text string, ok bool) {
	if len(data) > maxShownText {
		return "", false
	}
	text = strings.TrimRight(string(data), "\x00")
	return text, !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
}

func (s *source) describeCard(data []byte, add func(name, value string)) {
	card, err := schema.DecodeCard(data)
	if err != nil {
		add(schema.CardName, "damaged: "+err.Error())
		return
	}
	add("name", card.Name)
	add("description", card.Description)
	add("version", card.Version)
	add("author", card.Author)
	add("license", card.License)
	g := s.subgraphs[0]
	for i, input := range card.Inputs {
		if i < len(g.Inputs) && input.Mean != nil {
			add(fmt.Sprintf("normalization of %.*s", maxShownText, g.names[g.Inputs[i]]), fmt.Sprintf("mean %v, std %v", input.Mean, input.Std))
		}
	}
}
