// Package check is `nomad operator migrate check`: it reads a Nomad cluster, live or from a
// snapshot, and says what of it Drover supports. [Assess] makes the report, and is pure.
package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

// Cluster is what was read of a cluster.
type Cluster struct {
	Source string
	Jobs   []*model.Job
	// Allocs each have their Job. Those that have ended matter only if their job has a failed one.
	Allocs      []*model.Allocation
	Nodes       []*model.Node
	HostVolumes []*model.HostVolumeStub
	Regions     []string
	// Obstacles are those for which a restore would refuse the state.
	Obstacles nomadstate.Obstacles
	// Unread says what is missing from the rest, and why.
	Unread []string
}

// AgentConfig is what Drover's agent makes of one configuration.
type AgentConfig struct {
	Path string
	// Refused settings stop the agent. Ignored ones have no effect.
	Refused, Ignored []string
	// Invalid says why no agent would start from the files alone.
	Invalid []string
	Server  bool
	// Revives is server.revive_on_resubmit.
	Revives bool
}

// Drivers has, for each of Drover's drivers, what lists the faults that it finds in a task's config block.
type Drivers map[string]func(model.FreeForm) []string

// Input is all that a report is made from.
type Input struct {
	Cluster Cluster
	Agents  []AgentConfig
	Drivers Drivers
	Now     time.Time
}

// Verdict says how a thing would fare under Drover.
type Verdict string

// The verdicts, from best to worst.
const (
	Supported   Verdict = "supported"
	Warning     Verdict = "warning"    // it works, with a difference
	Incomplete  Verdict = "incomplete" // of a report: nothing unsupported was found, but not all was read
	Unsupported Verdict = "unsupported"
)

func worse(a, b Verdict) Verdict {
	order := []Verdict{Supported, Warning, Incomplete, Unsupported}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// Kind is what a finding is about.
type Kind string

// The kinds of finding.
const (
	KindDriver       Kind = "driver"
	KindDriverConfig Kind = "driver-config"
	KindFeature      Kind = "feature"
	KindAttribute    Kind = "attribute"
	KindValidation   Kind = "validation"
	KindPlatform     Kind = "platform"
	KindAllocation   Kind = "allocation"
	KindSetting      Kind = "setting"
)

// Step is the part of a migration that a finding stands in the way of.
type Step string

// The steps. What Drover's servers refuse, its clients do not run either.
const (
	NoStep  Step = ""
	Clients Step = "clients"
	Servers Step = "servers"
	Agent   Step = "agent"
)

// Finding is one reason for a verdict. One that blocks nothing is a warning.
type Finding struct {
	Kind    Kind
	Blocks  Step
	Message string
}

// Subject is a job, a node, a configuration or the cluster, with its verdict.
type Subject struct {
	ID        string
	Namespace string `json:",omitempty"` // of a job
	Name      string `json:",omitempty"` // of a node
	Verdict   Verdict
	Findings  []Finding
}

func (s Subject) with(findings []Finding) Subject {
	s.Verdict, s.Findings = Supported, []Finding{}
	for _, f := range findings {
		if !slices.Contains(s.Findings, f) {
			s.Findings = append(s.Findings, f)
		}
		if s.Verdict = worse(s.Verdict, Warning); f.Blocks != NoStep {
			s.Verdict = Unsupported
		}
	}
	return s
}

func findingsOf(kind Kind, blocks Step, messages ...string) (all []Finding) {
	for _, message := range messages {
		all = append(all, Finding{kind, blocks, message})
	}
	return all
}

// dormant turns the findings of what does not run into warnings.
func dormant(all []Finding, why string) []Finding {
	for i, f := range all {
		if f.Blocks != NoStep {
			all[i] = Finding{f.Kind, NoStep, f.Message + " [" + why + "]"}
		}
	}
	return all
}

// Report is what the command prints. No list in it is nil.
type Report struct {
	Source  string
	Verdict Verdict
	// Cluster has one subject, or none if only configurations were read.
	Cluster, Jobs, Nodes, Configs []Subject
	Held                          []HeldAlloc
	Unread                        []string
}

// Assess makes the report. It modifies nothing that it is given.
func Assess(in Input) Report {
	c := in.Cluster
	r := Report{
		Source: c.Source, Verdict: Supported, Unread: append([]string{}, c.Unread...),
		Cluster: []Subject{}, Jobs: []Subject{}, Nodes: []Subject{}, Configs: []Subject{}, Held: []HeldAlloc{},
	}
	a := newAssessor(in)
	if c.Source != "" {
		r.Cluster = append(r.Cluster, Subject{ID: c.Source}.with(a.cluster()))
	}
	for _, job := range c.Jobs {
		if !finishedChild(job.ParentID, job.Status) {
			r.Jobs = append(r.Jobs, Subject{ID: job.ID, Namespace: job.Namespace}.with(a.job(job)))
			r.Held = append(r.Held, a.held(job)...)
		}
	}
	for _, node := range c.Nodes {
		r.Nodes = append(r.Nodes, Subject{ID: node.ID, Name: node.Name}.with(a.node(node)))
	}
	for _, agent := range in.Agents {
		r.Configs = append(r.Configs, Subject{ID: agent.Path}.with(slices.Concat(
			findingsOf(KindSetting, Agent, agent.Refused...), findingsOf(KindSetting, NoStep, agent.Ignored...),
			findingsOf(KindValidation, NoStep, agent.Invalid...))))
		if len(agent.Invalid) > 0 {
			r.Unread = append(r.Unread, "All of the configuration "+agent.Path+": it is not valid by itself, so its agent must have more files or options")
		}
	}

	for _, subjects := range [][]Subject{r.Jobs, r.Nodes} {
		slices.SortFunc(subjects, func(a, b Subject) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
		})
	}
	slices.SortFunc(r.Held, func(a, b HeldAlloc) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	for _, s := range slices.Concat(r.Cluster, r.Jobs, r.Nodes, r.Configs) {
		r.Verdict = worse(r.Verdict, s.Verdict)
	}
	if len(r.Unread) > 0 {
		r.Verdict = worse(r.Verdict, Incomplete)
	}
	return r
}

// finishedChild picks the past launches of periodic and parameterized jobs. There may be thousands, and their parents speak for them.
func finishedChild(parentID string, status model.JobStatus) bool {
	return parentID != "" && status == model.JobDead
}

// assessor is an Input with its indexes.
type assessor struct {
	Input
	byJob  map[model.NamespacedID][]*model.Allocation
	byNode map[string][]*model.Allocation // the live ones
	nodes  map[string]*model.Node
	// known are the attributes that some node has now.
	known map[string]bool
	// groups remembers what was found, since many allocations run one group.
	groups map[groupOfVersion][]Finding
}

type groupOfVersion struct {
	job              model.NamespacedID
	created, version uint64
	name             string
}

func newAssessor(in Input) *assessor {
	a := &assessor{
		Input: in, byJob: map[model.NamespacedID][]*model.Allocation{}, byNode: map[string][]*model.Allocation{},
		nodes: map[string]*model.Node{}, known: map[string]bool{}, groups: map[groupOfVersion][]Finding{},
	}
	for _, alloc := range in.Cluster.Allocs {
		a.byJob[alloc.JobKey()] = append(a.byJob[alloc.JobKey()], alloc)
		if !alloc.Terminal() {
			a.byNode[alloc.NodeID] = append(a.byNode[alloc.NodeID], alloc)
		}
	}
	for _, node := range in.Cluster.Nodes {
		a.nodes[node.ID] = node
		for name := range node.Attributes {
			a.known[name] = true
		}
	}
	return a
}
