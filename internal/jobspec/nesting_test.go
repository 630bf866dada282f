package jobspec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
)

func nest(open, middle, shut string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(shut, depth)
}

func TestNestingIsLimited(t *testing.T) {
	flag := func(value string) Source {
		src := source(`variable "a" { default = null } ; ` + inJob(""))
		src.Vars = []string{"a=" + value}
		return src
	}
	local := func(expr string) Source { return source("locals { a = " + expr + " }\n" + inJob("")) }
	for name, build := range map[string]func(depth int) Source{
		"brackets":     func(n int) Source { return local(nest("[", "1", "]", n)) },
		"calls":        func(n int) Source { return local(nest("abs(", "1", ")", n)) },
		"objects":      func(n int) Source { return local(nest("{\na = ", "1", "\n}", n)) },
		"templates":    func(n int) Source { return local(nest(`"${`, "1", `}"`, n)) },
		"directives":   func(n int) Source { return local(`"` + nest("%{ if true }", "x", "%{ endif }", n) + `"`) },
		"signs":        func(n int) Source { return local("(" + nest("-\n", "1", "", n) + ")") },
		"negations":    func(n int) Source { return local(nest("!/**/", "true", "", n)) },
		"conditionals": func(n int) Source { return local(nest("true ? 1 : ", "1", "", n)) },
		"splats":       func(n int) Source { return local(nest("", "[]", "[*]", n)) },
		"for":          func(n int) Source { return local("{\nfor k in [] : k => " + nest("true ? 1 :\n", "1", "", n) + "}") },
		"blocks":       func(n int) Source { return source(inTask(nest("config {\n", "", "}\n", n))) },
		"labels":       func(n int) Source { return source(inTask("config {\nb" + nest(" l", "", "", n) + " {}\n}")) },
		"flag":         func(n int) Source { return flag(nest("true ? 1 :\n", "1", "", n)) },
		"JSON":         func(n int) Source { return source(`{"job":{"j":{}},"locals":{"a":` + nest("[", `"\\"`, "]", n) + "}}") },
		"JSON string":  func(n int) Source { return source(`{"job":{"j":{"name":"${` + nest("(", "1", ")", n) + `}"}}}`) },
		"JSON type": func(n int) Source {
			return source(`{"job":{"j":{}},"variable":{"a":{"default":[],"type":"` + nest("list(", "bool", ")", n) + `"}}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			mustParse(t, build(90))
			_, err := Parse(build(maxNesting + 1))
			must.ErrorContains(t, err, "The limit is 200 levels")
		})
	}
}

func TestLengthIsNotDepth(t *testing.T) {
	var object strings.Builder
	for i := range 2 * maxNesting {
		fmt.Fprintf(&object, "k%d : !true ? [-1] : [1][*] # (\n", i)
	}
	for _, expr := range []string{
		"{\n" + object.String() + "}",
		"[" + strings.Repeat("true ? -1 : 1, ", 300) + "]",
		strings.Repeat("1 - ", 300) + "1",
		`"` + strings.Repeat("%{ if true }([{%{ endif }", 300) + `"`,
		"/*" + strings.Repeat("(", 100<<10) + "*/ 1",
	} {
		mustParse(t, source(inConfig(expr)))
	}
}

func TestLengthIsLimited(t *testing.T) {
	for want, spec := range map[string]string{
		"8 MiB":           strings.Repeat(" ", MaxSize+1),
		"200 levels":      strings.Repeat("[)", MaxSize/2),
		"10000 operators": inConfig(strings.Repeat("1+", maxOperators+1) + "1"),
	} {
		_, err := Parse(source(spec))
		must.ErrorContains(t, err, want)
	}
}
