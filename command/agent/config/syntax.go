package config

import (
	"bytes"
	"fmt"
	"strconv"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file.
const (
	maxFileBytes = 8 << 20
	maxNesting   = 200
)

var errTooDeep = fmt.Errorf("nested more than %d levels deep", maxNesting)

// origin is where something was written: a line of a file, or a flag.
type origin struct {
	source string
	line   int
}

func (o origin) String() string {
	if o.line == 0 {
		return o.source
	}
	return fmt.Sprintf("%s:%d", o.source, o.line)
}

func (o origin) wrap(err error) error { return fmt.Errorf("%s: %w", o, err) }

type kind string

const (
	kindNull   kind = "null"
	kindBool   kind = "a boolean"
	kindNumber kind = "a number"
	kindString kind = "a string"
	kindList   kind = "a list"
	kindBlock  kind = "a block"
)

// node is a value as written in HCL, in JSON or in a flag. A block's label is
// one more level of nesting, as it is in JSON.
type node struct {
	kind     kind
	at       origin
	key      string  // its key, if it is part of a block
	text     string  // of a boolean, number or string
	children []*node // of a list or block, in order; keys may repeat
}

// parse reads a file as JSON if it starts with a brace, and otherwise as HCL.
func parse(name string, src []byte) (*node, error) {
	src, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), src)
	if err != nil {
		return nil, origin{source: name}.wrap(err)
	}
	src = bytes.ReplaceAll(src, []byte("\r\n"), []byte("\n"))
	src = bytes.ReplaceAll(src, []byte("\r"), []byte("\n"))
	if bytes.HasPrefix(bytes.TrimSpace(src), []byte("{")) {
		return parseJSON(name, src)
	}
	return parseHCL(name, src)
}

// members returns the contents of a block, or of each block in a list.
func (n *node) members() (members []*node, ok bool) {
	if n.kind == kindBlock {
		return n.children, true
	}
	for _, block := range n.children {
		if block.kind != kindBlock {
			return nil, false
		}
		members = append(members, block.children...)
	}
	return members, n.kind == kindList
}

// blocks returns the block itself, or each element of a list.
func (n *node) blocks() []*node {
	if n.kind == kindList {
		return n.children
	}
	return []*node{n}
}

// plain converts the node to the types of encoding/json.
func (n *node) plain() any {
	if n == nil {
		return nil
	}
	switch n.kind {
	case kindBool:
		return n.text == "true"
	case kindNumber:
		if number, err := strconv.ParseFloat(n.text, 64); err == nil {
			return number
		}
		return n.text
	case kindString:
		return n.text
	case kindList:
		list := make([]any, len(n.children))
		for i, child := range n.children {
			list[i] = child.plain()
		}
		return list
	case kindBlock:
		block := make(map[string]any, len(n.children))
		for _, child := range n.children {
			block[child.key] = child.plain()
		}
		return block
	default:
		return nil
	}
}
