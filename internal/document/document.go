// Package document reads HCL 1 and JSON into one tree, whose nodes know their lines.
package document

import (
	"bytes"
	"fmt"
	"strconv"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxNesting = 200

var errTooDeep = fmt.Errorf("nested more than %d levels deep", maxNesting)

// Origin is where something was written: a line of a file, or a flag.
type Origin struct {
	Source string
	Line   int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.Source
	}
	return fmt.Sprintf("%s:%d", o.Source, o.Line)
}

// Wrap puts the origin before an error.
func (o Origin) Wrap(err error) error { return fmt.Errorf("%s: %w", o, err) }

// Kind is the type of a value, in the words of an error.
type Kind string

const (
	Null   Kind = "null"
	Bool   Kind = "a boolean"
	Number Kind = "a number"
	String Kind = "a string"
	List   Kind = "a list"
	Block  Kind = "a block"
)

// Node is a value as written in HCL, in JSON or in a flag. A block's label is
// one more level of nesting, as it is in JSON.
type Node struct {
	Kind     Kind
	At       Origin
	Key      string  // its key, if it is part of a block
	Text     string  // of a boolean, number or string
	Children []*Node // of a list or block, in order; keys may repeat
}

// Parse reads a file as JSON if it starts with a brace, and otherwise as HCL.
func Parse(name string, src []byte) (*Node, error) {
	src, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), src)
	if err != nil {
		return nil, Origin{Source: name}.Wrap(err)
	}
	src = bytes.ReplaceAll(src, []byte("\r\n"), []byte("\n"))
	src = bytes.ReplaceAll(src, []byte("\r"), []byte("\n"))
	if bytes.HasPrefix(bytes.TrimSpace(src), []byte("{")) {
		return parseJSON(name, src)
	}
	return parseHCL(name, src)
}

// Members returns the contents of a block, or of each block in a list.
func (n *Node) Members() (members []*Node, ok bool) {
	if n.Kind == Block {
		return n.Children, true
	}
	for _, block := range n.Children {
		if block.Kind != Block {
			return nil, false
		}
		members = append(members, block.Children...)
	}
	return members, n.Kind == List
}

// Blocks returns the block itself, or each element of a list.
func (n *Node) Blocks() []*Node {
	if n.Kind == List {
		return n.Children
	}
	return []*Node{n}
}

// Plain converts the node to the types of encoding/json.
func (n *Node) Plain() any {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case Bool:
		return n.Text == "true"
	case Number:
		if number, err := strconv.ParseFloat(n.Text, 64); err == nil {
			return number
		}
		return n.Text
	case String:
		return n.Text
	case List:
		list := make([]any, len(n.Children))
		for i, child := range n.Children {
			list[i] = child.Plain()
		}
		return list
	case Block:
		block := make(map[string]any, len(n.Children))
		for _, child := range n.Children {
			block[child.Key] = child.Plain()
		}
		return block
	default:
		return nil
	}
}
