package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/drover-sched/drover/internal/testdocs"
)

func TestTheCompatibilityPage(t *testing.T) {
	has, lacks := testdocs.Rows{}, map[treatment]testdocs.Rows{warned: {}, refused: {}}
	have := func(path string) {
		if block, key, ok := strings.Cut(path, "."); !ok {
			has.Add("None", testdocs.Code(path))
		} else if inner, rest, ok := strings.Cut(key, "."); ok && (block == "client" || block == "server") {
			has.Add(testdocs.Code(block+"."+inner), testdocs.Code(rest))
		} else {
			has.Add(testdocs.Code(block), testdocs.Code(key))
		}
	}
	for _, path := range keysOf(reflect.TypeFor[Config](), "") {
		if classify(path).treatment == honoured {
			have(path)
		}
	}
	for _, g := range gaps {
		for path := range strings.FieldsSeq(g.keys) {
			if g.treatment == honoured {
				have(path)
			} else {
				lacks[g.treatment].Add(strings.ToUpper(g.feature[:1])+g.feature[1:], testdocs.Code(path))
			}
		}
	}
	testdocs.Section(t, "configuration", has.Table("Block", "Drover has"),
		lacks[warned].Table("Drover lacks", "These give a warning"), lacks[refused].Table("Drover lacks", "These stop the start"))
}
