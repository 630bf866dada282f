package jobspec

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// Text gives a file, in any encoding that a jobspec may have, as UTF-8 with no byte order mark.
func Text(f File) ([]byte, error) {
	var r report
	text, _ := r.readText(f)
	return text, r.err()
}

// readText gives a file as UTF-8 with no byte order mark.
func (r *report) readText(f File) (text []byte, ok bool) {
	if len(f.Body) > MaxSize {
		r.fail(startOf(f.Name), "File too large", "The limit is %d MiB.", MaxSize>>20)
		return nil, false
	}
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(f.Body, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(f.Body, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	case bytes.IndexByte(f.Body[:min(2, len(f.Body))], 0) >= 0:
		r.fail(startOf(f.Name), "Invalid character encoding", "This is binary, or UTF-16 with no byte order mark. Save it as UTF-8.")
		return nil, false
	default:
		return bytes.TrimPrefix(f.Body, []byte("\ufeff")), true
	}
	if len(f.Body)%2 != 0 {
		r.fail(startOf(f.Name), "Invalid character encoding", "This UTF-16 text ends in the middle of a character.")
		return nil, false
	}
	units := make([]uint16, len(f.Body)/2-1)
	for i := range units {
		units[i] = order.Uint16(f.Body[2*i+2:])
	}
	return []byte(string(utf16.Decode(units))), true
}

// parseFile parses either syntax of HCL. The body is nil after an error.
func (r *report) parseFile(f File) (text []byte, body hcl.Body) {
	text, ok := r.readText(f)
	if !ok {
		return nil, nil
	}
	if !bytes.Contains(text, []byte("\n")) { // lines end in CR alone, which HCL would take for one long line
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	var file *hcl.File
	var diags hcl.Diagnostics
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if !r.checkJSON(f.Name, text) {
			return nil, nil
		}
		file, diags = hcljson.Parse(text, f.Name)
	} else {
		if !r.checkNesting(hclsyntax.LexConfig, text, f.Name, hcl.InitialPos) {
			return nil, nil
		}
		file, diags = hclsyntax.ParseConfig(text, f.Name, hcl.InitialPos)
	}
	if !r.add(diags) {
		return nil, nil
	}
	return text, file.Body
}

// parseExpression returns nil after an error.
func (r *report) parseExpression(text, name string, start hcl.Pos) hclsyntax.Expression {
	// The parentheses tell the check that no line break ends this expression.
	if !r.checkNesting(hclsyntax.LexExpression, []byte("("+text), name, start) {
		return nil
	}
	expr, diags := hclsyntax.ParseExpression([]byte(text), name, start)
	if !r.add(diags) {
		return nil
	}
	return expr
}

// checkJSON refuses what a JSON parser would take badly: it would recurse
// without bound, and would replace invalid UTF-8 without a word.
func (r *report) checkJSON(name string, text []byte) bool {
	depth, quoted, escaped := 0, false, false
	for i := 0; i < len(text); {
		c, size := utf8.DecodeRune(text[i:])
		switch {
		case c == utf8.RuneError && size == 1:
			r.fail(rangeAt(name, text, i), "Invalid character encoding", "Save the file as UTF-8.")
			return false
		case quoted:
			quoted = c >= ' ' && (escaped || c != '"')
			escaped = quoted && !escaped && c == '\\'
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				r.tooDeep(rangeAt(name, text, i))
				return false
			}
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
		}
		i += size
	}
	return true
}
