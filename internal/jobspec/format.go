package jobspec

import (
	"bytes"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Format lays out a file in HCL's standard way, as UTF-8. It checks only the syntax, so it
// serves for any HCL file; one in the JSON syntax stays as it is. Its error is an [*Error].
func Format(f File) ([]byte, error) {
	d := newDecoder(false)
	text, body := d.parseFile(f)
	switch {
	case body == nil:
		return nil, d.err()
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return text, nil
	default:
		return hclwrite.Format(text), nil
	}
}
