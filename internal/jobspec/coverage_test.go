package jobspec

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

// everything is a jobspec that uses each hcl tag below api.Job.
func everything() string { return inJob(sampleBody(reflect.TypeFor[api.Job]())) }

func sampleBody(t reflect.Type) string {
	var body strings.Builder
	for _, f := range fieldsOf(t) {
		inner := blockStruct(f.Type)
		switch {
		case f.role == asLabel:
		case inner == reflect.TypeFor[api.ScalingPolicy]() && t == reflect.TypeFor[api.Task]():
			fmt.Fprintf(&body, "scaling \"cpu\" {\n%s}\n", sampleBody(inner))
		case t == reflect.TypeFor[api.ScalingPolicy]() && f.key == "type": // it follows from the block's place
		case f.role == asAttribute:
			fmt.Fprintf(&body, "%s = %s\n", f.key, sampleValue(f.Type))
		case inner == nil:
			fmt.Fprintf(&body, "%s { k = %s }\n", f.key, sampleValue(f.Type.Elem()))
		default:
			label := strings.Repeat(`"label"`, len(labelNames(inner)))
			fmt.Fprintf(&body, "%s %s {\n%s}\n", f.key, label, sampleBody(inner))
		}
	}
	if t == reflect.TypeFor[api.NetworkResource]() {
		body.WriteString("port \"dynamic\" {}\n")
	}
	return body.String()
}

func sampleValue(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return `"7s"`
	case kind == reflect.Pointer:
		return sampleValue(t.Elem())
	case kind == reflect.Slice:
		return "[" + sampleValue(t.Elem()) + "]"
	case kind == reflect.Map:
		return "{ k = " + sampleValue(t.Elem()) + " }"
	case kind == reflect.Bool:
		return "true"
	default:
		return "7"
	}
}

// visit calls see for each tagged field that v holds, however deep.
func visit(v reflect.Value, see func(name string, f field, value reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		visit(v.Elem(), see)
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			visit(element, see)
		}
	case reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			see(v.Type().Name()+"."+f.Name, f, v.FieldByIndex(f.Index))
			visit(v.FieldByIndex(f.Index), see)
		}
	default:
	}
}

func TestEveryTaggedFieldCanBeSet(t *testing.T) {
	set := map[string]bool{}
	visit(reflect.ValueOf(mustParse(t, source(everything()))), func(name string, _ field, value reflect.Value) {
		value = reflect.Indirect(value)
		set[name] = set[name] || value.IsValid() && (!value.IsZero() || value.Kind() == reflect.Struct)
	})
	must.MapContainsKey(t, set, "ConsulGatewayTLSSDSConfig.ClusterName")
	for name, ok := range set {
		if !ok {
			t.Errorf("%s cannot be set", name)
		}
	}
}

func TestTheManualNamesEveryKeyAndFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/jobspec.md")
	must.NoError(t, err)
	names := map[string]bool{}
	visit(reflect.ValueOf(mustParse(t, source(everything()))), func(_ string, f field, _ reflect.Value) {
		if f.role != asLabel {
			names[f.key] = true
		}
	})
	for name := range functions(true) {
		names[name] = true
	}
	for name := range names {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/jobspec.md lacks %q", name)
		}
	}
}
