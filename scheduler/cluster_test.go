package scheduler

import (
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/scheduler/fit"
	"github.com/drover-sched/drover/scheduler/place"
)

// cluster is a State that tests change directly, and that applies plans as the servers do.
type cluster struct {
	index       uint64
	now         time.Time
	rand        *rand.Rand
	ids         int
	config      model.SchedulerConfiguration
	nodes       map[string]*model.Node
	nodeOrder   []*model.Node
	pools       map[string]*model.NodePool
	jobs        map[string]*model.Job
	deployments map[string]*model.Deployment // the latest, by job
	allocs      []*model.Allocation
	usage       map[string]fit.Usage
	usageReads  int
}

func newCluster(seed uint64) *cluster {
	return &cluster{
		now: modeltest.Epoch, rand: rand.New(rand.NewPCG(seed, 0)), config: model.DefaultSchedulerConfiguration(),
		nodes: map[string]*model.Node{}, pools: map[string]*model.NodePool{}, jobs: map[string]*model.Job{},
		deployments: map[string]*model.Deployment{}, usage: map[string]fit.Usage{},
	}
}

func find[V any](m map[string]*V, key string) (*V, bool) { return m[key], m[key] != nil }

func (c *cluster) Index() uint64                                  { return c.index }
func (c *cluster) SchedulerConfig() *model.SchedulerConfiguration { return &c.config }
func (c *cluster) Job(key model.NamespacedID) (*model.Job, bool)  { return find(c.jobs, key.ID) }
func (c *cluster) Node(id string) (*model.Node, bool)             { return find(c.nodes, id) }
func (c *cluster) NodePool(name string) (*model.NodePool, bool)   { return find(c.pools, name) }

func (c *cluster) LatestDeployment(key model.NamespacedID) (*model.Deployment, bool) {
	return find(c.deployments, key.ID)
}

// Tests of dynamic and sticky volumes run on the real state.
func (c *cluster) HostVolume(model.NamespacedID) (*model.HostVolume, bool) { return nil, false }

func (c *cluster) GroupClaims(model.NamespacedID, string, string) iter.Seq[*model.VolumeClaim] {
	return slices.Values([]*model.VolumeClaim(nil))
}

func (c *cluster) NodeUsage(id string) fit.Usage {
	c.usageReads++
	return c.usage[id]
}

func (c *cluster) JobAllocs(key model.NamespacedID) iter.Seq[*model.Allocation] {
	return slices.Values(c.where(func(a *model.Allocation) bool { return a.JobID == key.ID }))
}

func (c *cluster) NodeAllocs(id string) iter.Seq[*model.Allocation] {
	return slices.Values(c.where(func(a *model.Allocation) bool { return a.NodeID == id }))
}

func (c *cluster) where(matches func(*model.Allocation) bool) []*model.Allocation {
	return slices.DeleteFunc(slices.Clone(c.allocs), func(a *model.Allocation) bool { return !matches(a) })
}

// alloc finds an allocation by ID. They are a1, a2 and so on, in the order of their placement.
func (c *cluster) alloc(id string) *model.Allocation {
	n, _ := strconv.Atoi(id[1:])
	return c.allocs[n-1]
}

func (c *cluster) addNode(id string) *model.Node {
	node := modeltest.Node()
	node.ID, node.Name = id, id
	c.nodes[id], c.nodeOrder = node, append(c.nodeOrder, node)
	return node
}

// register stores a job, as a new version if it has changed.
func (c *cluster) register(job *model.Job) {
	old := c.jobs[job.ID]
	if old != nil && old.SameSpec(job) {
		return
	}
	c.index++
	job.CreateIndex, job.JobModifyIndex, job.Version = c.index, c.index, 0
	if old != nil {
		job.CreateIndex, job.Version = old.CreateIndex, old.Version+1
	}
	c.jobs[job.ID] = job
}

func (c *cluster) fleet() *place.Fleet { return place.NewFleet(slices.Values(c.nodeOrder)) }

func (c *cluster) newID() string {
	c.ids++
	return "id" + strconv.Itoa(c.ids)
}

func (c *cluster) schedule(jobID string, trigger model.Trigger, fleet *place.Fleet) *model.Plan {
	eval := &model.Evaluation{ID: c.newID(), Namespace: model.DefaultNamespace, JobID: jobID, TriggeredBy: trigger}
	return Schedule(Pass{State: c, Fleet: fleet, Eval: eval, Now: c.now, Rand: c.rand, NewID: c.newID})
}

func (c *cluster) apply(plan *model.Plan) {
	c.index++
	id := plan.Eval.JobID
	for _, update := range plan.DeploymentUpdates {
		c.deployments[id].Status = update.Status
	}
	if plan.Deployment != nil {
		c.deployments[id] = plan.Deployment
	}
	for _, change := range plan.Change {
		c.change(c.alloc(change.ID), change)
	}
	for _, a := range plan.Place {
		a.ID, a.CreateIndex = "a"+strconv.Itoa(len(c.allocs)+1), c.index
		c.allocs, c.usage[a.NodeID] = append(c.allocs, a), c.usage[a.NodeID].With(a)
		if a.PreviousAllocation != "" {
			c.alloc(a.PreviousAllocation).NextAllocation = a.ID
		}
		for _, victim := range a.PreemptedAllocations {
			c.alloc(victim).DesiredStatus = model.DesiredEvict
		}
	}
}

func (c *cluster) change(a *model.Allocation, change *model.AllocChange) {
	a.DesiredStatus = cmp.Or(change.DesiredStatus, a.DesiredStatus)
	a.DesiredDescription = cmp.Or(change.DesiredDescription, a.DesiredDescription)
	a.FollowupEvalID = cmp.Or(change.FollowupEvalID, a.FollowupEvalID)
	if change.ClientStatus != "" && !a.ClientStatus.Terminal() {
		c.report(a, change.ClientStatus)
		a.AllocStates = append(a.AllocStates, &model.AllocState{Value: change.ClientStatus, Time: c.now})
	}
	if change.LastReschedule != "" {
		a.RescheduleTracker = &model.RescheduleTracker{Events: a.Reschedules(), LastReschedule: change.LastReschedule}
	}
	if change.InPlace {
		a.Job, a.DeploymentID, a.DeploymentStatus = c.jobs[a.JobID], change.DeploymentID, nil
	}
}

// report sets the client status of an allocation whose tasks have not ended.
func (c *cluster) report(a *model.Allocation, status model.ClientStatus) {
	task := &model.TaskState{State: model.TaskRunning, StartedAt: time.Unix(0, a.CreateTime)}
	if status.Terminal() {
		task.State, task.FinishedAt = model.TaskDead, c.now
		c.usage[a.NodeID] = c.usage[a.NodeID].Without(a)
	}
	a.ClientStatus, a.TaskStates = status, map[string]*model.TaskState{modeltest.TaskName: task}
}

// obey has the ready clients start and stop what they are told to.
func (c *cluster) obey() {
	for _, a := range c.allocs {
		switch node := c.nodes[a.NodeID]; {
		case node == nil || node.Status != model.NodeReady || a.ClientStatus.Terminal():
		case a.ServerTerminal():
			c.report(a, model.ClientComplete)
		default:
			c.report(a, model.ClientRunning)
		}
	}
}
