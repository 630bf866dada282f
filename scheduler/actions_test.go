package scheduler

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

// stage is a cluster, and the job that actions are about.
type stage struct {
	*cluster
	jobID string
}

func newStage(seed uint64) *stage { return &stage{newCluster(seed), "app"} }

func (s *stage) mine(matches func(*model.Allocation) bool) []*model.Allocation {
	return s.where(func(a *model.Allocation) bool { return a.JobID == s.jobID && matches(a) })
}

// act does what a line of a script says, and returns the trigger of the evaluation that follows.
func (s *stage) act(line string) model.Trigger {
	words := strings.Fields(line)
	verb, args := words[0], words[1:]
	switch verb {
	case "service", "batch", "system", "sysbatch": // a user submits a new job
		job := modeltest.Job(model.JobType(verb))
		job.ID, job.TaskGroups[0].Update = s.jobID, nil
		s.submit(job, args)
	case "run": // a user submits the job again, with changes
		s.submit(deep.Copy(s.jobs[s.jobID]), append(args, "stop=false"))
		s.force(func(a *model.Allocation) bool { return a.Held(s.jobs[s.jobID]) })
	case "set": // a new version that revives nothing, as from scaling
		s.submit(deep.Copy(s.jobs[s.jobID]), args)
	case "force":
		s.force((*model.Allocation).AwaitsReplacement)
	case "purge":
		delete(s.jobs, s.jobID)
	case "job":
		s.jobID = args[0]
	case "eval":
	case "wait":
		s.now = s.now.Add(duration(args[0]))
	case "preempt":
		s.config.PreemptionConfig.ServiceSchedulerEnabled = true
	case "algorithm":
		s.config.SchedulerAlgorithm = model.SchedulerAlgorithm(args[0])
	case "promote", "deployment", "healthy", "unhealthy":
		s.watch(verb, args)
		return model.TriggerDeployment
	case "fail", "complete":
		for _, id := range args {
			s.report(s.alloc(id), map[string]model.ClientStatus{"fail": model.ClientFailed, "complete": model.ClientComplete}[verb])
		}
		return model.TriggerAllocFailure
	case "migrate":
		s.alloc(args[0]).DesiredTransition.Migrate = new(true)
	default:
		s.actOnNode(verb, args[0], args[1:])
		return model.TriggerNodeUpdate
	}
	return model.TriggerJobRegister
}

func (s *stage) force(matches func(*model.Allocation) bool) {
	for _, a := range s.mine(matches) {
		a.DesiredTransition.ForceReschedule = new(true)
	}
}

// watch does the deployment watcher's part.
func (s *stage) watch(verb string, args []string) {
	d := s.deployments[s.jobID]
	switch verb {
	case "deployment":
		d.Status = model.DeploymentStatus(args[0])
	case "promote":
		d.TaskGroups[modeltest.GroupName].Promoted = true
		for _, a := range s.mine(func(a *model.Allocation) bool { return a.DeploymentStatus.IsCanary() && !a.Terminal() }) {
			a.DeploymentStatus.Canary = false
		}
	default:
		for _, id := range args {
			a := s.alloc(id)
			a.DeploymentStatus = &model.AllocDeploymentStatus{Healthy: new(verb == "healthy"), Canary: a.DeploymentStatus.IsCanary()}
		}
	}
}

func (s *stage) actOnNode(verb, id string, settings []string) {
	node := s.nodes[id]
	switch verb {
	case "node":
		node = s.addNode(id)
	case "down", "disconnected", "ready":
		node.Status = model.NodeStatus(verb)
		s.obey()
	case "ineligible", "eligible":
		node.SchedulingEligibility = model.Eligibility(verb)
	case "collect":
		delete(s.nodes, id)
		s.nodeOrder = slices.DeleteFunc(s.nodeOrder, func(n *model.Node) bool { return n == node })
	case "drain":
		node.SchedulingEligibility = model.Ineligible
		for _, a := range s.where(func(a *model.Allocation) bool { return a.NodeID == id && !a.Terminal() }) {
			a.DesiredTransition.Migrate, a.DesiredTransition.MigrateDisablePlacement = new(true), new(a.Job.Type.RunsToCompletion())
		}
	default:
		panic("unknown action " + verb)
	}
	for _, setting := range settings {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "memory":
			node.NodeResources.Memory.MemoryMB = int64(number(value))
		case "dc":
			node.Datacenter = value
		case "pool":
			node.NodePool = value
		case "sick":
			node.Drivers[value] = &model.DriverInfo{Detected: true}
		case "max_allocs":
			node.NodeMaxAllocs = number(value)
		case "ports":
			node.NodeResources.MaxDynamicPort = node.NodeResources.MinDynamicPort + number(value) - 1
		default:
			node.Meta[key] = value
		}
	}
}

func (s *stage) submit(job *model.Job, settings []string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if !setPlacement(job, key, value) {
			setPolicy(job.TaskGroups[0], key, value)
		}
	}
	s.register(job)
}

func setPlacement(job *model.Job, key, value string) bool {
	group := job.TaskGroups[0]
	task := group.Tasks[0]
	switch key {
	case "stop":
		job.Stop = value == "true"
	case "priority":
		job.Priority = number(value)
	case "dc":
		job.Datacenters = []string{value}
	case "pool":
		job.NodePool = value
	case "group":
		group.Name = value
	case "count":
		group.Count = number(value)
	case "command":
		task.Config["command"] = value
	case "memory":
		task.Resources.MemoryMB = number(value)
	case "cores":
		task.Resources.Cores = number(value)
	case "sticky":
		group.EphemeralDisk.Sticky = true
	case "static":
		group.Networks = []*model.NetworkResource{{ReservedPorts: []model.Port{{Label: "p", Value: number(value)}}}}
	case "dynamic":
		group.Networks = []*model.NetworkResource{{DynamicPorts: []model.Port{{Label: "p"}}}}
	case "task_port":
		task.Resources.Networks = []*model.NetworkResource{{DynamicPorts: []model.Port{{Label: "t"}}}}
	case "rack":
		group.Constraints = []*model.Constraint{{LTarget: "${meta.rack}", Operand: model.OpEqual, RTarget: value}}
	case "distinct_hosts", "distinct_property":
		group.Constraints = []*model.Constraint{{LTarget: "${meta.rack}", Operand: model.Operator(key), RTarget: value}}
	case "prefer":
		group.Affinities = []*model.Affinity{{LTarget: "${meta.rack}", Operand: model.OpEqual, RTarget: value, Weight: 100}}
	case "spread":
		group.Spreads = []*model.Spread{{Attribute: "${meta.rack}", Weight: 100}}
	default:
		return false
	}
	return true
}

func setPolicy(group *model.TaskGroup, key, value string) {
	switch key {
	case "max_parallel":
		group.Update = &model.UpdateStrategy{MaxParallel: number(value)}
	case "canary":
		group.Update.Canary = number(value)
	case "attempts":
		group.ReschedulePolicy = &model.ReschedulePolicy{Attempts: number(value), Interval: time.Hour, DelayFunction: model.DelayConstant}
	case "delay":
		group.ReschedulePolicy.Delay = duration(value)
	case "lost_after":
		group.Disconnect = &model.DisconnectStrategy{LostAfter: duration(value)}
	case "stop_on_client_after":
		group.Disconnect = &model.DisconnectStrategy{StopOnClientAfter: new(duration(value))}
	case "replace":
		group.Disconnect.Replace = new(value == "true")
	case "reconcile":
		group.Disconnect.Reconcile = model.ReconcileStrategy(value)
	default:
		panic("unknown setting " + key)
	}
}

func number(text string) int             { return orPanic(strconv.Atoi(text)) }
func duration(text string) time.Duration { return orPanic(time.ParseDuration(text)) }

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
