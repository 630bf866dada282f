package drain_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// Each script starts with one node, a. After every action the drains take a step and the scheduler runs.
// A line "= ..." lists the wanted allocations as <job><index>@<node>, and the nodes that are draining.
var scripts = map[string]string{
	"a service moves as its replacements are judged": `
		run service 3; node b; judge; drain a 1h
		= service0@b service1@a service2@a draining:a
		stop; wait 30m
		= service0@b service1@a service2@a draining:a
		judge
		= service0@b service1@b service2@a draining:a
		judge
		= service0@b service1@b service2@b draining:a
		stop
		= service0@b service1@b service2@b`,
	"max_parallel sets the pace": `
		run service 3 2; node b; judge; drain a 1h
		= service0@b service1@b service2@a draining:a`,
	"the pace holds across nodes": `
		run service 1; node b; close a; run service 2; node c; close b; judge; drain a 1h; drain b 1h
		= service0@c service1@b draining:a draining:b`,
	"with nowhere to go, one leaves and the rest wait for the deadline": `
		run service 2; judge; drain a 1h; stop
		= service1@a draining:a
		wait 1h
		=`,
	"system jobs go once all else has ended": `
		run service 1; run system 1; judge; drain a 0s
		= system0@a draining:a
		stop
		=
		stop; cancel a
		= service0@a system0@a`,
	"system jobs may stay": `
		run system 1; drain a -1s ignore-system
		= system0@a`,
	"batch work runs until the deadline, and is not replaced": `
		run batch 1; node b; drain a 1h; wait 59m
		= batch0@a draining:a
		wait 1m; stop
		=`,
	"force takes everything at once": `
		run service 2; run sysbatch 1; run system 1; drain a -1s
		=`,
	"a cancelled drain moves no more": `
		run service 2; node b; judge; drain a 1h; cancel a; stop; judge; wait 2h
		= service0@b service1@a`,
	"held work stays held": `
		run service 1; judge; fail; node b; drain a -1s
		=`,
}

func TestScripts(t *testing.T) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			w := &world{World: statetest.New(t), t: t, nodes: map[string]string{}}
			w.act("node", "a")
			for line := range strings.Lines(strings.TrimSpace(script)) {
				if want, ok := strings.CutPrefix(strings.TrimSpace(line), "="); ok {
					must.Eq(t, strings.TrimSpace(want), w.describe())
					continue
				}
				for action := range strings.SplitSeq(line, ";") {
					words := strings.Fields(action)
					w.act(words[0], words[1:]...)
					statetest.Do(w.World, state.StepDrains{})
					w.Schedule()
				}
			}
		})
	}
}

type world struct {
	*statetest.World
	t     *testing.T
	nodes map[string]string // name to ID
}

func (w *world) act(verb string, args ...string) {
	switch verb {
	case "node":
		w.nodes[args[0]] = w.AddNode().ID
	case "run":
		w.Run(w.job(model.JobType(args[0]), args[1:]))
	case "close":
		statetest.Do(w.World, state.SetEligibility{NodeID: w.nodes[args[0]], Eligibility: model.Ineligible})
	case "drain":
		spec := &model.DrainSpec{Deadline: w.duration(args[1]), IgnoreSystemJobs: slices.Contains(args, "ignore-system")}
		statetest.Do(w.World, state.SetDrain{NodeID: w.nodes[args[0]], Spec: spec})
	case "cancel":
		statetest.Do(w.World, state.SetDrain{NodeID: w.nodes[args[0]], MarkEligible: true})
	case "wait":
		w.Now = w.Now.Add(w.duration(args[0]))
	case "judge", "stop", "fail":
		for _, alloc := range w.allocs() {
			w.report(verb, alloc)
		}
	default:
		w.t.Fatalf("unknown action %q", verb)
	}
}

// job takes a count, and perhaps a migrate.max_parallel.
func (w *world) job(kind model.JobType, numbers []string) *model.Job {
	job := modeltest.Job(kind)
	group := job.TaskGroups[0]
	job.ID, group.Update, group.ReschedulePolicy = string(kind), nil, &model.ReschedulePolicy{}
	for i, text := range numbers {
		n, err := strconv.Atoi(text)
		must.NoError(w.t, err)
		if i == 0 {
			group.Count = n
		} else {
			group.Migrate.MaxParallel = n
		}
	}
	return job
}

// report plays the client: wanted allocations become healthy or fail, and the others stop.
func (w *world) report(verb string, alloc *model.Allocation) {
	switch {
	case alloc.ClientStatus.Terminal(), alloc.ServerTerminal() != (verb == "stop"):
	case verb == "stop":
		w.Report(model.ClientComplete, alloc)
	case verb == "fail":
		w.Report(model.ClientFailed, alloc)
	default:
		healthy := &model.AllocDeploymentStatus{Healthy: new(true), Timestamp: w.Now}
		report := &model.Allocation{ID: alloc.ID, ClientStatus: model.ClientRunning, DeploymentStatus: healthy}
		statetest.Do(w.World, state.ReportAllocs{NodeID: alloc.NodeID, Reports: []*model.Allocation{report}})
	}
}

func (w *world) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	must.NoError(w.t, err)
	return d
}

func (w *world) allocs() (all []*model.Allocation) {
	for job := range w.Read().Jobs() {
		all = slices.AppendSeq(all, w.Read().JobAllocs(job.Key()))
	}
	return all
}

func (w *world) describe() string {
	var wanted, draining []string
	for name, id := range w.nodes {
		for alloc := range w.Read().NodeAllocs(id) {
			if !alloc.Terminal() {
				wanted = append(wanted, alloc.JobID+strconv.Itoa(alloc.Index())+"@"+name)
			}
		}
		if node, _ := w.Read().Node(id); node.DrainStrategy != nil {
			draining = append(draining, "draining:"+name)
		}
	}
	slices.Sort(wanted)
	slices.Sort(draining)
	return strings.Join(append(wanted, draining...), " ")
}
