package native

import (
	"maps"
	"path"
	"slices"

	"github.com/drover-sched/drover/client/driver"
)

// Environ lists the task's variables, less the denied ones. Those of its account replace the agent's, but not the job's.
func (a Account) Environ(spec driver.Spec, denied []string) []string {
	merged := make(map[string]string, len(spec.Env)+len(a.env))
	maps.Copy(merged, spec.Env)
	for name, value := range a.env {
		if _, set := merged[name]; !set || spec.Inherited[name] {
			merged[name] = value
		}
	}
	list := make([]string, 0, len(merged))
	for name, value := range merged {
		isDenied := slices.ContainsFunc(denied, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched || pattern == name
		})
		if !isDenied {
			list = append(list, name+"="+value)
		}
	}
	slices.Sort(list)
	return list
}
