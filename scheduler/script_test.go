package scheduler

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

// TestScripts runs testdata/*.txt. A script begins at a "## title" line, with an
// empty cluster. Each action (see stage.act) is followed by a pass, whose plan
// must be the indented lines below it. Then the clients do as they are told.
// A placement that is expected without "on NODE" may be on any node.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	must.NoError(t, err)
	must.SliceNotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must.NoError(t, err)
		for _, script := range strings.Split("\n"+string(text), "\n## ")[1:] {
			title, body, _ := strings.Cut(script, "\n")
			t.Run(title, func(t *testing.T) { runScript(t, body) })
		}
	}
}

var (
	stepPattern = regexp.MustCompile(`(?m)^([a-z].*)\n?((?:  .*\n?)*)`)
	nodePattern = regexp.MustCompile(` on \w+`)
)

func runScript(t *testing.T, script string) {
	s := newStage(1)
	for _, step := range stepPattern.FindAllStringSubmatch(script, -1) {
		action := step[1]
		var want []string
		for line := range strings.Lines(step[2]) {
			want = append(want, strings.TrimSpace(line))
		}
		trigger := s.act(action)
		plan := s.schedule(s.jobID, trigger, s.fleet())
		s.apply(plan)
		got := slices.Concat(s.describeChanges(plan), describeFailures(plan.Eval))
		for i := range min(len(got), len(want)) {
			if !nodePattern.MatchString(want[i]) {
				got[i] = nodePattern.ReplaceAllString(got[i], "")
			}
		}
		must.Eq(t, strings.Join(want, "\n"), strings.Join(got, "\n"), must.Sprintf("after %q", action))
		must.SliceEmpty(t, s.describeChanges(s.schedule(s.jobID, trigger, s.fleet())), must.Sprintf("second pass after %q", action))
		s.obey()
	}
}

// describeChanges lists all that a plan would change.
func (s *stage) describeChanges(plan *model.Plan) []string {
	var lines []string
	for _, update := range plan.DeploymentUpdates {
		lines = append(lines, "deployment "+string(update.Status))
	}
	if d := plan.Deployment; d != nil {
		for _, state := range d.TaskGroups {
			lines = append(lines, fmt.Sprintf("deploy %d", state.DesiredTotal)+when(state.DesiredCanaries > 0, fmt.Sprintf(" canaries %d", state.DesiredCanaries)))
		}
	}
	for _, c := range plan.Change {
		words := []string{c.ID, string(c.DesiredStatus), string(c.ClientStatus), when(c.InPlace, "in place"),
			when(c.FollowupEvalID != "" && c.ClientStatus != model.ClientUnknown, "waits"), when(c.LastReschedule == model.RescheduleNoPlacement, "finds no room")}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	for _, a := range plan.Place {
		lines = append(lines, fmt.Sprintf("place %s [%d] v%d", a.ID, a.Index(), a.Job.Version)+
			when(a.DeploymentStatus.IsCanary(), " canary")+when(a.PreviousAllocation != "", " after "+a.PreviousAllocation)+
			" on "+a.NodeID+when(len(a.PreemptedAllocations) > 0, " evicting "+strings.Join(a.PreemptedAllocations, " ")))
	}
	for _, eval := range plan.FollowUps {
		lines = append(lines, fmt.Sprintf("%s in %s", eval.TriggeredBy, eval.WaitUntil.Sub(s.now)))
	}
	return lines
}

func describeFailures(eval *model.Evaluation) []string {
	var lines []string
	for group, metric := range eval.FailedTGAllocs {
		reasons := slices.Concat(slices.Sorted(maps.Keys(metric.ConstraintFiltered)), slices.Sorted(maps.Keys(metric.DimensionExhausted)))
		lines = append(lines, fmt.Sprintf("queued %d", eval.QueuedAllocations[group])+
			when(eval.BlockedEval == "", ", not blocked")+when(len(reasons) > 0, ": "+strings.Join(reasons, ", ")))
	}
	return lines
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
