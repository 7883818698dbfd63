package view

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"strings"
)

//go:embed assets dagre/dagre.min.js dagre/LICENSE
var files embed.FS

// Write writes p as one HTML file. All that comes from the model, but for the title, lies in it as
// base64 of compressed JSON, which no name can break out of. Its policy lets only its own scripts
// run, and lets nothing be fetched.
func (p *Page) Write(w io.Writer) error {
	data, err := p.encode()
	if err != nil {
		return err
	}
	styles, styleHashes := inline("style", "assets/*.css")
	scripts, scriptHashes := inline("script", "dagre/*.js", "assets/*.js")
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'; "+
		"require-trusted-types-for 'script'", scriptHashes, styleHashes)
	_, err = strings.NewReplacer(
		"{{policy}}", policy,
		"{{title}}", html.EscapeString(p.Title),
		"{{styles}}", styles,
		"{{licence}}", html.EscapeString(asset("dagre/LICENSE")),
		"{{data}}", data,
		"{{scripts}}", scripts,
	).WriteString(w, asset("assets/page.html"))
	return err
}

func (p *Page) encode() (string, error) {
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	err := errors.Join(json.NewEncoder(zipper).Encode(p), zipper.Close())
	return base64.StdEncoding.EncodeToString(compressed.Bytes()), err
}

// inline returns an element for each file that matches a pattern, and the hashes by which a policy allows them.
func inline(tag string, patterns ...string) (elements, hashes string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern) // The patterns are well formed.
		for _, name := range names {
			text := asset(name)
			hash := sha256.Sum256([]byte(text))
			elements += fmt.Sprintf("<%s>%s</%[1]s>\n", tag, text)
			hashes += fmt.Sprintf(" 'sha256-%s'", base64.StdEncoding.EncodeToString(hash[:]))
		}
	}
	return elements, strings.TrimSpace(hashes)
}

// asset returns an embedded file with the line ends that a browser hashes, whatever Git gave it.
func asset(name string) string {
	data, _ := files.ReadFile(name) // It is embedded.
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
