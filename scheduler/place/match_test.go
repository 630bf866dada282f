package place

import (
	"testing"

	"github.com/shoenig/test"

	"github.com/drover-sched/drover/internal/model"
)

func TestOperators(t *testing.T) {
	const missing = "${meta.missing}"
	node := &model.Node{Datacenter: "dc1", Attributes: map[string]string{"os": "linux"}}
	for _, c := range []struct {
		left  string
		op    model.Operator
		right string
		want  bool
	}{
		{"${attr.os}", "=", "linux", true}, {"dc1", "is", "${node.datacenter}", true}, {missing, "==", "", false},
		{missing, "!=", "x", true}, {"${attr.os}", "not", "linux", false},
		{"9", "<", "10", true}, {"9.5", ">=", "10", false}, {"b", ">", "a", true}, {"2", "<=", "2.0", true}, {missing, "<", "1", false},
		{"${attr.os}", "regexp", "^lin", true}, {"x", "regexp", "(", false},
		{"1.11.3", "version", ">= 1.2, < 2", true}, {"1.3.0-beta", "version", ">= 1.2", false}, {"1.2.9", "version", "~> 1.2.0", true},
		{"1.3.0-beta", "semver", ">= 1.2.0", true}, {"1.3.0-beta", "semver", ">=1.3.0", false}, {"1.3.0", "semver", "1.3.0, != 2.0.0", true},
		{"a, b,c", "set_contains", "c,b", true}, {"a,b", "set_contains_all", "a,z", false},
		{"a,b", "set_contains_any", "z, b", true}, {"a,b", "set_contains_any", "z", false},
		{"${attr.os}", "is_set", "", true}, {missing, "is_set", "", false}, {missing, "is_not_set", "", true},
	} {
		test.Eq(t, c.want, matcher(c.left, c.op, c.right)(node), test.Sprint(c))
	}
}

func TestGlob(t *testing.T) {
	for pattern, want := range map[string]bool{"*": true, "eu-west": true, "eu": false, "*west": true, "e*-*t": true, "eu-w*west": false} {
		test.Eq(t, want, matchGlob(pattern, "eu-west"), test.Sprint(pattern))
	}
}
