package jobspec

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL's parser and evaluator recurse, and Go cannot recover from a stack
// overflow, so depth is measured on the tokens before either runs.
const (
	maxNesting = 200
	// maxOperators bounds a flat chain such as a+b+c, which the parser reads
	// in a loop but builds into a tree as deep as the chain is long.
	maxOperators = 10000
)

type lexer func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

func (r *report) tooDeep(at hcl.Range) {
	r.fail(at, "Nesting too deep", "The limit is %d levels.", maxNesting)
}

// checkNesting reports whether text is safe to parse. A token takes a hundred
// bytes, so it looks at growing prefixes: megabytes of brackets cost little.
func (r *report) checkNesting(lex lexer, text []byte, name string, start hcl.Pos) bool {
	for size := 64 << 10; ; size *= 8 {
		whole := size >= len(text)
		tokens, _ := lex(text[:min(size, len(text))], name, start) // the parser repeats these errors
		gauge := nestingGauge{levels: []level{{byLine: true}}}
		for i, token := range tokens {
			if !whole && token.Type == hclsyntax.TokenStar && gauge.previous == hclsyntax.TokenSlash {
				break // the prefix ends inside this comment
			}
			gauge.step(token, tokens[i+1:])
			switch top := gauge.top(); {
			case top.depth() > maxNesting:
				r.tooDeep(token.Range)
				return false
			case top.outerOperators+top.operators > maxOperators:
				r.fail(token.Range, "Expression too long", "The limit is %d operators.", maxOperators)
				return false
			}
		}
		if whole {
			return true
		}
	}
}

// A level is an open bracket, quote or template sequence.
type level struct {
	closer                     hclsyntax.TokenType
	byLine                     bool // a line break ends an expression here
	outerDepth, outerOperators int

	directives int // open %{if} and %{for}
	chained    int // conditionals and splats in the current expression
	unary      int // signs and negations before the current term
	operators  int // binary operators and indexes in the current expression
}

func (l *level) depth() int { return l.outerDepth + l.directives + l.chained + l.unary }

func (l *level) endExpression() { l.chained, l.unary, l.operators = 0, 0, 0 }

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// nestingGauge follows how deep the parser would be at each token.
type nestingGauge struct {
	levels   []level
	previous hclsyntax.TokenType
}

func (g *nestingGauge) top() *level { return &g.levels[len(g.levels)-1] }

func (g *nestingGauge) step(token hclsyntax.Token, rest hclsyntax.Tokens) {
	top := g.top()
	switch token.Type {
	case hclsyntax.TokenNewline, hclsyntax.TokenComment:
		if top.byLine && bytes.HasSuffix(token.Bytes, []byte("\n")) {
			top.endExpression()
		}
		return
	case top.closer:
		if len(g.levels) > 1 {
			g.levels = g.levels[:len(g.levels)-1]
			g.top().unary = 0
		}
	case hclsyntax.TokenComma:
		top.endExpression()
	case hclsyntax.TokenQuestion:
		top.chained++
	case hclsyntax.TokenMinus, hclsyntax.TokenBang:
		top.unary++
		top.operators++
	case hclsyntax.TokenStar:
		if g.previous == hclsyntax.TokenOBrack {
			g.levels[max(len(g.levels)-2, 0)].chained++
		}
		top.operators++
	case hclsyntax.TokenPlus, hclsyntax.TokenSlash, hclsyntax.TokenPercent, hclsyntax.TokenAnd, hclsyntax.TokenOr,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq, hclsyntax.TokenDot, hclsyntax.TokenOBrack:
		top.operators++
	case hclsyntax.TokenIdent, hclsyntax.TokenNumberLit:
		top.unary = 0
	case hclsyntax.TokenTemplateControl:
		switch firstWord(rest) {
		case "if", "for":
			top.directives++
		case "endif", "endfor":
			top.directives = max(top.directives-1, 0)
		}
	default:
	}
	if closer, opens := closers[token.Type]; opens {
		g.levels = append(g.levels, level{
			closer:         closer,
			byLine:         token.Type == hclsyntax.TokenOBrace && firstWord(rest) != "for",
			outerDepth:     top.depth() + 1,
			outerOperators: top.outerOperators + top.operators,
		})
	}
	g.previous = token.Type
}

// firstWord gives the identifier that tokens start with, if any.
func firstWord(tokens hclsyntax.Tokens) string {
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenIdent {
			return string(token.Bytes)
		}
		if token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			break
		}
	}
	return ""
}
