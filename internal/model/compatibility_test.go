package model

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/testdocs"
)

func TestTheCompatibilityPage(t *testing.T) {
	has, lacks := testdocs.Rows{}, testdocs.Rows{}
	seen := map[reflect.Type]bool{}
	var walk func(name string, block reflect.Type)
	walk = func(name string, block reflect.Type) {
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, block.Kind()) {
			block = block.Elem()
		}
		if block.Kind() != reflect.Struct || seen[block] {
			return
		}
		seen[block] = true
		absent := map[string]bool{}
		for _, l := range lacking {
			if l.owner.Name() == block.Name() {
				end := strings.IndexAny(l.name+" ", " ,")
				lacks.Add(testdocs.Code(name), testdocs.Code(l.name[:end])+strings.ReplaceAll(l.name[end:], ", which is", ""))
				absent[l.field] = l.used == nil
			}
		}
		for field := range block.Fields() {
			if key, ok := strings.CutSuffix(field.Tag.Get("hcl"), ",block"); ok && !absent[field.Name] {
				has.Add(testdocs.Code(name), testdocs.Code(key))
				walk(key, field.Type)
			}
		}
	}
	walk("job", reflect.TypeFor[api.Job]())
	for _, l := range lacking {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(seen)), func(block reflect.Type) bool { return block.Name() == l.owner.Name() }) {
			t.Errorf("the page has no place for %s", l.name)
		}
	}
	testdocs.Section(t, "jobspec", has.Table("In", "Drover has"), lacks.Table("In", "Drover lacks"))
}
