package document

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hashicorp/hcl/hcl/scanner"
	"github.com/hashicorp/hcl/hcl/token"
)

// hclReader turns the syntax tree of one HCL 1 file into nodes.
type hclReader struct {
	at Origin // of the token in hand
}

func parseHCL(name string, src []byte) (root *Node, err error) {
	r := &hclReader{at: Origin{name, 1}}
	// The library panics at a literal that it has scanned but cannot convert.
	defer func() {
		if recover() != nil {
			root, err = nil, r.at.Wrap(errors.New("malformed string or number"))
		}
	}()
	if err := r.screen(src); err != nil {
		return nil, r.at.Wrap(err)
	}
	file, err := parser.ParseDontErrorOnDuplicateKeys(src)
	if positioned, ok := errors.AsType[*parser.PosError](err); ok {
		r.at.Line, err = positioned.Pos.Line, positioned.Err
	}
	if err != nil {
		return nil, r.at.Wrap(err)
	}
	return r.block(file.Node.(*ast.ObjectList)), nil
}

// screen finds what the parser mishandles: deep nesting, on which it recurses
// without limit, and an attribute that lacks its value, which it drops.
func (r *hclReader) screen(src []byte) (err error) {
	s := scanner.New(src)
	s.Error = func(pos token.Pos, msg string) {
		if err == nil {
			r.at.Line, err = max(pos.Line, 1), errors.New(msg)
		}
	}
	var depths []int // of each open bracket; a block's labels count as levels
	var previous token.Type
	depth, keys := 0, 0
	for {
		tok := s.Scan()
		switch {
		case err != nil:
			return err
		case tok.Type == token.COMMENT:
			continue
		case previous == token.ASSIGN && (tok.Type == token.EOF || tok.Type == token.RBRACE):
			return errors.New(`a value must follow "="`)
		case tok.Type == token.EOF:
			return nil
		case tok.Type == token.LBRACE || tok.Type == token.LBRACK:
			depths, depth = append(depths, depth), depth+max(keys, 1)
		case (tok.Type == token.RBRACE || tok.Type == token.RBRACK) && len(depths) > 0:
			depths, depth = depths[:len(depths)-1], depths[len(depths)-1]
		}
		r.at.Line = tok.Pos.Line
		if depth > maxNesting {
			return errTooDeep
		}
		keys++
		if previous == token.ASSIGN || tok.Type != token.IDENT && tok.Type != token.STRING {
			keys = 0
		}
		previous = tok.Type
	}
}

func (r *hclReader) block(list *ast.ObjectList) *Node {
	block := &Node{Kind: Block, At: r.at}
	for _, item := range list.Items {
		r.at.Line = item.Pos().Line
		member := r.value(item.Val)
		for i, key := range slices.Backward(item.Keys) {
			member.Key = key.Token.Value().(string)
			if i > 0 {
				member = &Node{Kind: Block, At: member.At, Children: []*Node{member}}
			}
		}
		block.Children = append(block.Children, member)
	}
	return block
}

func (r *hclReader) value(value ast.Node) *Node {
	n := &Node{Kind: String, At: r.at}
	switch value := value.(type) {
	case *ast.ObjectType:
		return r.block(value.List)
	case *ast.ListType:
		n.Kind = List
		for _, element := range value.List {
			r.at.Line = element.Pos().Line
			n.Children = append(n.Children, r.value(element))
		}
	case *ast.LiteralType:
		switch value.Token.Type {
		case token.BOOL:
			n.Kind, n.Text = Bool, value.Token.Text
		case token.NUMBER, token.FLOAT:
			n.Kind, n.Text = Number, value.Token.Text
		default:
			n.Text = fmt.Sprint(value.Token.Value())
		}
	}
	return n
}
