package graph

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/skerry-ml/skerry/internal/format/tf/pb"
)

func TestEverySignatureParses(t *testing.T) {
	for line := range strings.Lines(signatureTable) {
		var signature pb.Op
		if err := prototext.Unmarshal([]byte(line), &signature); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		for _, attr := range signature.Attr {
			if attr.DefaultValue == nil {
				continue
			}
			if _, err := convertAttr(attr.DefaultValue, attr); err != nil {
				t.Errorf("the default of %s in %s: %v", attr.Name, signature.Name, err)
			}
		}
	}
}
