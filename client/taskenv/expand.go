package taskenv

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/drover-sched/drover/internal/model"
)

var (
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[\w.-]+\}`) })
	// configPart is an escape or a reference.
	configPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\$\{|%%\{|\$\{[^}]*\}`) })
	// indexToDot turns attr["a.b"] into attr.a.b.
	indexToDot = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`["`, ".", `"]`, "") })
)

func (e Env) lookup(name string) (string, bool) {
	if value, ok := e.Own(name); ok {
		return value, true
	}
	value, ok := e.host.Env[strings.TrimPrefix(name, "env.")]
	return value, ok
}

// Own returns the value of a name, unless that comes from the agent's environment.
func (e Env) Own(name string) (string, bool) {
	if value, ok := e.Vars[name]; ok && !e.Inherited[name] {
		return value, true
	}
	if value, ok := e.values[name]; ok {
		return value, true
	}
	node := e.host.Node
	kind, key, _ := strings.Cut(name, ".")
	var names map[string]string
	switch kind {
	case "attr":
		names = node.Attributes
	case "meta":
		names = node.Meta
	case "env":
		if !e.Inherited[key] {
			names = e.Vars
		}
	case "node":
		names = map[string]string{
			"unique.id": node.ID, "unique.name": node.Name, "datacenter": node.Datacenter,
			"class": node.NodeClass, "pool": node.NodePool, "region": e.host.Region,
		}
	}
	value, ok := names[key]
	return value, ok
}

// Expand resolves the references in text. An unknown one stays as written.
func (e Env) Expand(text string) string {
	return reference().ReplaceAllStringFunc(text, func(ref string) string {
		if value, ok := e.lookup(ref[2 : len(ref)-1]); ok {
			return value
		}
		return ref
	})
}

// Config returns a copy of a driver's config with its references resolved.
// Here an unknown one is an error, and $${ stands for ${.
func (e Env) Config(config model.FreeForm) (model.FreeForm, error) {
	r := &resolver{lookup: e.lookup}
	resolved := r.object(config)
	return resolved, errors.Join(r.unknown...)
}

// Rehearse is Config without a task. Each name stands for 1, which is a text, a number and a truth value
// alike. The keys that it returns hold expressions, which Nomad evaluates and no task here can resolve.
func Rehearse(config model.FreeForm) (resolved model.FreeForm, withExpressions []string) {
	resolved = model.FreeForm{}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		r := &resolver{lookup: func(name string) (string, bool) {
			return "1", reference().FindString("${"+name+"}") == "${"+name+"}"
		}}
		if resolved[key] = r.value(config[key]); len(r.unknown) > 0 {
			withExpressions = append(withExpressions, key)
		}
	}
	return resolved, withExpressions
}

type resolver struct {
	lookup  func(name string) (string, bool)
	unknown []error
}

func (r *resolver) object(in map[string]any) map[string]any {
	out := make(map[string]any, len(in))
	for key, value := range in {
		out[r.text(key)] = r.value(value)
	}
	return out
}

func (r *resolver) value(in any) any {
	switch in := in.(type) {
	case string:
		return r.text(in)
	case map[string]any:
		return r.object(in)
	case []any:
		return resolveList(r, in)
	case []string:
		return resolveList(r, in)
	case []map[string]any:
		return resolveList(r, in)
	}
	return in
}

func resolveList[T any](r *resolver, in []T) []any {
	out := make([]any, len(in))
	for i, item := range in {
		out[i] = r.value(item)
	}
	return out
}

func (r *resolver) text(in string) string {
	return configPart().ReplaceAllStringFunc(in, func(part string) string {
		if !strings.HasSuffix(part, "}") {
			return part[1:]
		}
		name := strings.TrimSpace(part[2 : len(part)-1])
		value, ok := r.lookup(indexToDot().Replace(name))
		if !ok {
			r.unknown = append(r.unknown, fmt.Errorf("Unknown variable: there is no variable named %q", name))
		}
		return value
	})
}
