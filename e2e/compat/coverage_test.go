package compat

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
)

// excused gives the reason why a route or a command is not in the scenario.
var excused = map[string]string{
	"GET /v1/acl/capabilities": "Nomad has no such route",
	"operator migrate check":   "Nomad has no such command",
	"operator migrate client":  "Nomad has no such command",
	"setup consul":             "it needs Consul, and asks other questions than Nomad's; the tests of Consul run it",
	"setup vault":              "it needs Vault, and asks other questions than Nomad's; the tests of Vault run it",
	"GET /v1/job/{id}/why":     "Nomad has no such route",
	"ui":                       "it opens a browser, or prints an address with a port in it",
	"job why":                  "Nomad has no such command",
}

func manual(t *testing.T, page string) string {
	text, err := os.ReadFile("../../docs/" + page)
	must.NoError(t, err)
	return string(text)
}

var routeRow = regexp.MustCompile("(?m)^\\| ([A-Za-z, ]+) \\| `(/[^`]*)` \\|")

// routes maps each method and path of the manual to a pattern for the steps that request it.
func routes(t *testing.T) map[string]string {
	all := map[string]string{}
	for _, row := range routeRow.FindAllStringSubmatch(manual(t, "http-api.md"), -1) {
		path := strings.ReplaceAll(regexp.QuoteMeta(row[2]), `\{path\}`, `[^? ]+`)
		path = regexp.MustCompile(`\\\{\w+\\\}`).ReplaceAllString(path, `[^/? ]+`)
		for method := range strings.SplitSeq(row[1], ", ") {
			verbs := strings.NewReplacer("GET", "GET|STREAM|SOCKET", "PUT", "PUT|POST", "Any", "[A-Z]+").Replace(method)
			all[method+" "+row[2]] = "^(" + verbs + ") " + path + "([? ]|$)"
		}
	}
	must.MapContainsKey(t, all, "DELETE /v1/job/{id}")
	return all
}

var (
	commandList = regexp.MustCompile(`(?m)^(?:Subcommands|\w+ commands):\n(?:    .*\n)+`)
	listedName  = regexp.MustCompile(`(?m)^    (\S+)`)
)

// commands maps each command that help leads to, below a group, to a pattern for the steps that run it.
func commands(t *testing.T, group ...string) map[string]string {
	help, err := exec.Command(drover(t), slices.Concat(group, []string{"-h"})...).Output()
	must.NoError(t, err, must.Sprint(group))
	all := map[string]string{}
	for _, listed := range listedName.FindAllSubmatch(slices.Concat(commandList.FindAll(help, -1)...), -1) {
		maps.Copy(all, commands(t, slices.Concat(group, []string{string(listed[1])})...))
	}
	if name := strings.Join(group, " "); len(all) == 0 {
		all[name] = "^nomad " + name + "( |$)"
	}
	return all
}

// reached names what a step exercises: of several routes, the one with the fewest wildcards.
func reached(s step, surface map[string]string) (best string) {
	for name, pattern := range surface {
		if matches(pattern, s.text) && (best == "" || strings.Count(name, "{") < strings.Count(best, "{")) {
			best = name
		}
	}
	return best
}

func TestTheScenarioCoversEveryRouteAndCommand(t *testing.T) {
	surface := commands(t)
	must.MapContainsKey(t, surface, "operator raft list-peers")
	maps.Copy(surface, routes(t))
	covered := map[string]bool{}
	for _, s := range readScenario(t) {
		covered[reached(s, surface)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(surface)) {
		if !covered[name] && excused[name] == "" {
			t.Errorf("%s is neither in the scenario nor excused", name)
		}
	}
	for name := range excused {
		if covered[name] || surface[name] == "" {
			t.Errorf("%s needs no excuse", name)
		}
	}
}

func TestEachAllowedDifferenceIsInTheManual(t *testing.T) {
	page := manual(t, "differences.md")
	for _, a := range allowed {
		test.True(t, strings.Contains(page, "\n| "+a.row+" |"), test.Sprintf("docs/differences.md has no row %q", a.row))
	}
}
