package state

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/snapshot"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// TestGoldenSchema pins the name and the shape of everything that is stored. A
// line may be added. To change or remove one, raise Format and migrate the old form.
func TestGoldenSchema(t *testing.T) {
	lines := schema{}
	for _, k := range kinds {
		lines[fmt.Sprintf("entry %s: %s", k.name, lines.describe(k.command))] = true
	}
	for _, table := range tables {
		lines[fmt.Sprintf("table %s: %s", table.name(), lines.describe(table.rowType()))] = true
	}
	for _, frame := range []reflect.Type{reflect.TypeFor[entryHeader](), reflect.TypeFor[snapshot.Header](), reflect.TypeFor[jobRecord]()} {
		lines.describe(frame)
	}

	const path = "testdata/schema.golden"
	got := slices.Sorted(maps.Keys(lines))
	if *update {
		must.NoError(t, os.WriteFile(path, []byte(strings.Join(got, "\n")+"\n"), 0o644))
	}
	want, err := os.ReadFile(path)
	must.NoError(t, err)
	must.Eq(t, slices.Compact(slices.Sorted(strings.SplitSeq(strings.TrimSpace(string(want)), "\n"))), got)
}

// schema is a set of lines, one for each stored field.
type schema map[string]bool

// describe returns the encoded shape of a type, and adds the fields of the structs within it.
func (s schema) describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + s.describe(t.Elem())
	case reflect.Slice:
		return "[]" + s.describe(t.Elem())
	case reflect.Map:
		return "map[" + s.describe(t.Key()) + "]" + s.describe(t.Elem())
	case reflect.Struct:
		if t != reflect.TypeFor[time.Time]() {
			s.addFields(t)
		}
		return t.Name()
	default:
		return t.Kind().String()
	}
}

func (s schema) addFields(t reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		if field.IsExported() && !field.Anonymous {
			s["field "+t.Name()+"."+field.Name+": "+s.describe(field.Type)] = true
		}
	}
}
