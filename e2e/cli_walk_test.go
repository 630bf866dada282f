package e2e

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// unlisted are Nomad's commands that its help does not show.
const unlisted = `alloc-status check client-config debug eval-status fs inspect logs node-drain node-status plan
	server-force-leave server-join server-members validate`

// mayBeRefused is all that Drover may lack, by cause. An option stands for itself in any command.
var mayBeRefused = map[string][]string{
	"Nomad Enterprise": {
		"alloc pause", "deployment unblock", "license", "operator utilization", "quota", "recommendation", "sentinel",
		"-consul-namespace", "-disable-upgrade-migration", "-policy-override", "-quota", "-redundancy-zone-tag", "-upgrade-version-tag",
	},
	"CSI":                      {"volume deregister", "volume detach", "volume snapshot", "-secret"},
	"Consul Connect":           {"-connect", "-dev-connect"},
	"external plugins":         {"-alloc-mounts-dir", "-host-volume-plugin-dir", "-plugin-dir"},
	"Windows":                  {"-eventlog", "-eventlog-level"},
	"federation":               {"-acl-replication-token"},
	"OIDC login":               {"-oidc-callback-addr"},
	"Nomad's data directories": {"operator client-state", "operator raft info", "operator raft logs", "operator raft state"},
}

func isExcused(name string) bool {
	for _, names := range mayBeRefused {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

var (
	helpCommands = regexp.MustCompile(`(?m)^(?:Subcommands|Common commands|Other commands):\n((?:    .*\n?)+)`)
	helpCommand  = regexp.MustCompile(`(?m)^    (\S+)`)
	// helpOption matches an option's line, which may give several spellings and then a value, and the start of its text.
	helpOption = regexp.MustCompile(`(?m)^[ \t]{1,4}(-[a-zA-Z][\w-]*(?:, -[\w-]+)*)([= ][<\[].*)?.*\n\s*(Not supported)?`)
)

type option struct{ takesValue, refused bool }

func optionsIn(help string) map[string]option {
	options := map[string]option{}
	for line := range strings.SplitSeq(help, "\n\n") {
		if match := helpOption.FindStringSubmatch(line + "\n"); match != nil {
			for name := range strings.SplitSeq(match[1], ", ") {
				options[name] = option{takesValue: match[2] != "", refused: match[3] != ""}
			}
		}
	}
	return options
}

func TestEveryCommandAndOptionOfNomadIsHereOrRefusedByName(t *testing.T) {
	t.Parallel()
	nomad := harness.Stock(t)
	harness.DroverOnly(t)
	a := harness.New(t, harness.Options{}) // never started: help needs no agent
	var commands, options int
	for queue := append(strings.Fields(unlisted), ""); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		args := append(strings.Fields(name), "-h")
		ours := a.Command(args...)
		theirs, err := exec.Command(nomad, args...).CombinedOutput()
		must.NoError(t, err, must.Sprint(name))
		commands++
		if ours.Wait() != 0 {
			test.True(t, isExcused(name), test.Sprint(ours.Stderr()))
			test.StrContains(t, ours.Stderr(), `"nomad `+name+`" is not supported`)
			continue
		}
		test.StrHasPrefix(t, "Usage: nomad", ours.Stdout())
		for _, list := range helpCommands.FindAllStringSubmatch(string(theirs), -1) {
			for _, child := range helpCommand.FindAllStringSubmatch(list[1], -1) {
				// For a word that it does not know, a group would answer -h with its own help.
				test.True(t, strings.Contains(ours.Stdout(), "\n    "+child[1]+" ") || isExcused(strings.TrimSpace(name+" "+child[1])),
					test.Sprintf("the help of %q lacks %s", name, child[1]))
				queue = append(queue, strings.TrimSpace(name+" "+child[1]))
			}
		}
		if !strings.Contains(ours.Stdout(), "<subcommand>") {
			options += compareOptions(t, a, name, optionsIn(string(theirs)), optionsIn(ours.Stdout()))
		}
	}
	must.Greater(t, 180, commands)
	must.Greater(t, 1500, options)
}

func compareOptions(t *testing.T, a *harness.Agent, command string, theirs, ours map[string]option) int {
	t.Helper()
	if command == "operator snapshot redact" { // Nomad's help lists the general options, but it parses none
		return 0
	}
	for name, want := range theirs {
		switch got, ok := ours[name]; {
		case !ok || got.refused && !isExcused(name):
			test.Eq(t, name, firstUnknown(t, command, name), test.Sprintf("%s lacks %s", command, name))
		case got.refused && command != "agent": // its options act as their keys do
			refusal := a.Command(append(strings.Fields(command), name+"=true")...)
			test.NotEq(t, 0, refusal.Wait())
			test.StrContains(t, refusal.Stderr(), name+" is not supported")
		case want.takesValue && !got.takesValue && !got.refused:
			test.Eq(t, "-next", firstUnknown(t, command, name), test.Sprintf("%s %s takes no value", command, name))
		}
	}
	return len(theirs)
}

// firstUnknown asks Nomad itself about an option, since its help is not always right. The answer is the option if it does not
// exist, and "-next" if it is a switch. The command never runs.
func firstUnknown(t *testing.T, command, name string) string {
	t.Helper()
	out, _ := exec.Command(harness.Stock(t), append(strings.Fields(command), name, "-next", "-last")...).CombinedOutput()
	_, rest, _ := strings.Cut(string(out), "not defined: ")
	unknown, _, _ := strings.Cut(rest, "\n")
	return unknown
}

func TestTheExampleJobsAreThoseThatNomadsUsersKnow(t *testing.T) {
	t.Parallel()
	nomad := harness.Stock(t)
	a := harness.New(t, harness.Options{})
	parsed := func(file string) (spec struct{ Job *api.Job }) {
		must.NoError(t, json.Unmarshal([]byte(a.Run("job", "run", "-output", file)), &spec))
		spec.Job.UI = nil // Nomad's links to its own manual
		return spec
	}
	for _, short := range []string{"-short=false", "-short=true"} {
		theirs := exec.Command(nomad, "job", "init", short, "theirs"+short)
		theirs.Dir = a.Dir
		must.NoError(t, theirs.Run())
		a.Run("job", "init", short, "ours"+short)
		must.Eq(t, parsed("theirs"+short), parsed("ours"+short))
	}
}
