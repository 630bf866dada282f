package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// jsonReader turns one JSON file into nodes. HCL's own JSON parser is not used,
// because it silently drops all that follows a missing comma.
type jsonReader struct {
	tokens  *json.Decoder
	src     []byte
	counted int    // bytes whose newlines at.line includes
	at      Origin // of the last token read
}

func parseJSON(name string, src []byte) (*Node, error) {
	src = blankTrailingCommas(src)
	r := &jsonReader{tokens: json.NewDecoder(bytes.NewReader(src)), src: src, at: Origin{name, 1}}
	r.tokens.UseNumber()
	root, err := r.value(0)
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, r.at.Wrap(errors.New("the file ends before its last brace"))
	case err != nil:
		return nil, r.at.Wrap(err)
	}
	if _, err := r.next(); !errors.Is(err, io.EOF) {
		return nil, r.at.Wrap(errors.New("text follows the last brace"))
	}
	return root, nil
}

// blankTrailingCommas removes the one liberty that Nomad takes with JSON: a
// comma before a closing bracket.
func blankTrailingCommas(src []byte) []byte {
	src = bytes.Clone(src)
	inString := false
	for i := 0; i < len(src); i++ {
		switch {
		case src[i] == '"':
			inString = !inString
		case src[i] == '\\' && inString:
			i++
		case src[i] == ',' && !inString:
			if rest := bytes.TrimLeft(src[i+1:], " \t\n"); len(rest) > 0 && (rest[0] == '}' || rest[0] == ']') {
				src[i] = ' '
			}
		}
	}
	return src
}

func (r *jsonReader) next() (json.Token, error) {
	tok, err := r.tokens.Token()
	offset := int(r.tokens.InputOffset())
	r.at.Line += bytes.Count(r.src[r.counted:offset], []byte("\n"))
	r.counted = offset
	return tok, err
}

func (r *jsonReader) value(depth int) (*Node, error) {
	tok, err := r.next()
	if err != nil {
		return nil, err
	}
	switch tok := tok.(type) {
	case json.Delim:
		if tok == '[' {
			return r.children(List, depth)
		}
		return r.children(Block, depth)
	case bool:
		return &Node{Kind: Bool, At: r.at, Text: fmt.Sprint(tok)}, nil
	case json.Number:
		return &Node{Kind: Number, At: r.at, Text: tok.String()}, nil
	case string:
		return &Node{Kind: String, At: r.at, Text: tok}, nil
	default:
		return &Node{Kind: Null, At: r.at}, nil
	}
}

// children reads a list or a block whose opening bracket has been read.
func (r *jsonReader) children(k Kind, depth int) (*Node, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	n := &Node{Kind: k, At: r.at}
	for r.tokens.More() {
		var key string
		if k == Block {
			tok, err := r.next()
			if err != nil {
				return nil, err
			}
			key, _ = tok.(string) // the decoder allows nothing else here
		}
		child, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		child.Key = key
		n.Children = append(n.Children, child)
	}
	_, err := r.next()
	return n, err
}
