package why_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/quote"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
	"github.com/drover-sched/drover/scheduler/place"
	"github.com/drover-sched/drover/scheduler/why"
)

// world is a cluster, and the job "app" that is asked about.
type world struct {
	*statetest.World
	t     must.T
	key   model.NamespacedID
	nodes int

	sight       why.Sight
	unscheduled bool
	reply       why.Reply // of every node, to every question
}

func newWorld(t must.T) *world {
	return &world{
		World: statetest.New(t), t: t, key: model.NamespacedID{Namespace: model.DefaultNamespace, ID: "app"},
		sight: why.Sight{Nodes: true, Logs: true, Volumes: true, SchedulerConfig: true, Agents: true, JobsIn: func(string) bool { return true }},
		reply: why.Reply{Outcome: why.Answered},
	}
}

func do[R any](w *world, cmd state.Command[R]) R { return statetest.Do(w.World, cmd) }

// readOnlyTheJob gives the caller read-job in the job's namespace, and nothing else.
func (w *world) readOnlyTheJob() {
	w.sight = why.Sight{JobsIn: func(namespace string) bool { return namespace == w.key.Namespace }}
}

// node registers a node, named n1, n2 and so on.
func (w *world) node(edits ...func(*model.Node)) *model.Node {
	w.nodes++
	node := modeltest.Node()
	node.ID, node.Name = w.NewID(), fmt.Sprint("n", w.nodes)
	node.Attributes["nomad.service_discovery"] = "true"
	for _, edit := range edits {
		edit(node)
	}
	do(w, state.RegisterNode{Node: node})
	return node
}

// spec is a job that has yet to be submitted, with its one group and task at hand.
type spec struct {
	job   *api.Job
	group *api.TaskGroup
	task  *api.Task
}

func (w *world) job(jobType model.JobType, edits ...func(spec)) *model.Job {
	job := modeltest.APIJob(jobType)
	job.ID, job.Namespace = new(w.key.ID), new(w.key.Namespace)
	for _, edit := range edits {
		edit(spec{job, job.TaskGroups[0], job.TaskGroups[0].Tasks[0]})
	}
	return modeltest.Resolve(job)
}

func (w *world) run(jobType model.JobType, edits ...func(spec)) []*model.Allocation {
	return w.Run(w.job(jobType, edits...))
}

func (w *world) service(edits ...func(spec)) []*model.Allocation {
	return w.run(model.JobTypeService, edits...)
}

func named(id string) func(spec) { return func(s spec) { s.job.ID = &id } }
func times(n int) func(spec)     { return func(s spec) { s.group.Count = &n } }
func memory(mb int) func(spec) {
	return func(s spec) { s.task.Resources = &api.Resources{MemoryMB: &mb} }
}

func constrained(left, op, right string) func(spec) {
	return func(s spec) { s.group.Constrain(api.NewConstraint(left, op, right)) }
}

func port(number int) func(spec) {
	return func(s spec) {
		s.group.Networks = []*api.NetworkResource{{ReservedPorts: []api.Port{{Label: "http", Value: number}}}}
	}
}

func changed(s spec) { s.task.Env = map[string]string{"VERSION": "2"} }

func neverRescheduled(s spec) {
	s.group.ReschedulePolicy = &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
}

func withoutDeployments(s spec) { s.group.Update = &api.UpdateStrategy{MaxParallel: new(0)} }

func (w *world) inNamespace(name string) func(spec) {
	do(w, state.UpsertNamespaces{Namespaces: []*model.Namespace{{Name: name}}})
	return func(s spec) { s.job.Namespace = &name }
}

func (w *world) pass(d time.Duration) { w.Now = w.Now.Add(d) }

// task returns the state of a task whose events have just happened.
func (w *world) task(status model.TaskStatus, events ...model.TaskEvent) *model.TaskState {
	s := &model.TaskState{State: status}
	for _, event := range events {
		event.Time = w.Now.UnixNano()
		s.Events, s.Failed = append(s.Events, &event), s.Failed || event.FailsTask
		if event.Type == model.EventStarted {
			s.StartedAt = w.Now
		}
		if event.Type == model.EventRestarting {
			s.Restarts++
		}
	}
	if status == model.TaskDead {
		s.FinishedAt = w.Now
	}
	return s
}

func event(kind model.TaskEventType, text string, details ...string) model.TaskEvent {
	e := model.TaskEvent{Type: kind, DisplayMessage: text, Details: map[string]string{}}
	for pair := range slices.Chunk(details, 2) {
		e.Details[pair[0]] = pair[1]
	}
	return e
}

func exited(code int) model.TaskEvent {
	return model.TaskEvent{Type: model.EventTerminated, ExitCode: code}
}

var (
	received = event(model.EventReceived, "Task received by client")
	setUp    = event(model.EventTaskSetup, "Building Task Directory")
	started  = event(model.EventStarted, "Task started by client")
	restarts = model.TaskEvent{Type: model.EventRestarting, StartDelay: int64(15 * time.Second)}
	givenUp  = model.TaskEvent{Type: model.EventNotRestarting, FailsTask: true}
)

func (w *world) report(a *model.Allocation, status model.ClientStatus, tasks map[string]*model.TaskState, healthy *bool) {
	report := &model.Allocation{ID: a.ID, ClientStatus: status, TaskStates: tasks}
	if healthy != nil {
		report.DeploymentStatus = &model.AllocDeploymentStatus{Healthy: healthy, Timestamp: w.Now}
	}
	do(w, state.ReportAllocs{NodeID: a.NodeID, Reports: []*model.Allocation{report}})
}

// tell reports on allocations whose one task has had those events.
func (w *world) tell(allocs []*model.Allocation, status model.ClientStatus, healthy *bool, events ...model.TaskEvent) {
	taskStatus := model.TaskStatus(status)
	if status.Terminal() {
		taskStatus = model.TaskDead
	}
	for _, a := range allocs {
		w.report(a, status, map[string]*model.TaskState{modeltest.TaskName: w.task(taskStatus, events...)}, healthy)
	}
	w.Schedule()
}

func (w *world) pending(allocs []*model.Allocation, events ...model.TaskEvent) {
	w.tell(allocs, model.ClientPending, nil, events...)
}

func (w *world) healthy(allocs []*model.Allocation) {
	w.tell(allocs, model.ClientRunning, new(true), started)
}

func (w *world) fail(allocs []*model.Allocation, events ...model.TaskEvent) {
	w.tell(allocs, model.ClientFailed, new(false), append(events, givenUp)...)
}

func (w *world) live() []*model.Allocation { return slices.Collect(w.Read().LiveJobAllocs(w.key)) }

func (w *world) deploymentID() string {
	d, ok := w.Read().LatestDeployment(w.key)
	must.True(w.t, ok)
	return d.ID
}

func (w *world) facts() why.Facts {
	now := w.Read()
	job, ok := now.Job(w.key)
	must.True(w.t, ok)
	facts := why.Facts{
		State: now, Fleet: place.NewFleet(now.Nodes()), Job: job, Sight: w.sight, Unscheduled: w.unscheduled,
		LastHeard: func(string) (time.Time, bool) { return modeltest.Epoch, true },
	}
	if schedule, ok := now.Schedule(w.key); ok {
		facts.LastLaunch = schedule.Since
	}
	return facts
}

// explain does as a server does.
func (w *world) explain() *model.Explanation {
	facts := w.facts()
	facts.Replies = map[why.Question]why.Reply{}
	for _, q := range why.Questions(facts, w.Now) {
		facts.Replies[q] = w.reply
	}
	return why.Explain(facts, w.Now)
}

func findingsOf(e *model.Explanation) (all []*model.Finding) {
	for _, g := range e.Groups {
		all = append(all, g.Findings...)
	}
	return append(all, e.Findings...)
}

var shortID = regexp.MustCompile(`\b[0-9a-f]{8}\b(-[0-9a-f-]{27})?`)

// textOf returns all that an explanation says, with "ID" for each ID, and without the default namespace in commands.
func textOf(e *model.Explanation) string {
	lines := []string{e.Summary}
	for _, f := range findingsOf(e) {
		lines = append(append(lines, f.Text), f.Evidence...)
		if f.Log != nil {
			lines = append(lines, "log: "+strings.Join(f.Log.Lines, "|"))
		}
		if f.Due != nil {
			lines = append(lines, "due: "+f.Due.Sub(modeltest.Epoch).String())
		}
		for _, advice := range f.Advice {
			lines = append(lines, advice.Text+": "+quote.Unpinned(advice.Command))
		}
	}
	return shortID.ReplaceAllString(strings.Join(append(lines, e.Withheld...), "\n"), "ID") + "\n"
}

// scene is a row of a table: what happens, and what the explanation must then say.
type scene struct {
	name string
	play func(*world)
	// verdict is the state, and then the cause of each finding.
	verdict string
	// says has a piece of the explanation on each line. One that starts with "!" must be absent.
	says string
}

// clusterWide matches the commands that act in no namespace.
var clusterWide = regexp.MustCompile(`^$|^nomad (node|server|operator scheduler|operator api '/v1/agent)\b`)

// expectPinned checks that no advice leaves its namespace to the environment of whoever follows it.
func expectPinned(t *testing.T, e *model.Explanation) {
	for _, f := range findingsOf(e) {
		for _, advice := range f.Advice {
			if !clusterWide.MatchString(advice.Command) {
				test.StrContains(t, advice.Command, " -namespace=")
			}
		}
	}
}

func check(t *testing.T, scenes []scene) {
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t)
			s.play(w)
			e := w.explain()
			verdict, text := string(e.State), textOf(e)
			for _, f := range findingsOf(e) {
				verdict += " " + string(f.Cause)
			}
			t.Log(text)
			test.Eq(t, s.verdict, verdict)
			expectPinned(t, e)
			for piece := range strings.Lines(s.says) {
				piece, absent := strings.CutPrefix(strings.TrimSpace(piece), "!")
				if strings.Contains(text, piece) == absent {
					t.Errorf("the explanation should %s: %s", map[bool]string{false: "say", true: "not say"}[absent], piece)
				}
			}
		})
	}
}
