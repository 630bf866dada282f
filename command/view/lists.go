// Package view lays out the objects that more than one command shows. It does no I/O.
package view

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Sorted yields a map's entries in the order of their keys.
func Sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// Jobs lists jobs.
func Jobs(jobs []*api.JobListStub, withNamespace bool) cmd.Table {
	t := cmd.NewTable("ID")
	t.ExtendIf(withNamespace, "Namespace")
	t.Extend("Type", "Priority", "Status", "Submit Date")
	for _, job := range jobs {
		kind := job.Type
		if job.Periodic {
			kind += "/periodic"
		}
		if job.ParameterizedJob {
			kind += "/parameterized"
		}
		t.Add(job.ID)
		t.ExtendIf(withNamespace, job.Namespace)
		t.Extend(kind, job.Priority, JobStatus(job.Status, job.Stop), cmd.Time(time.Unix(0, job.SubmitTime)))
	}
	return t
}

// JobStatus tells a job that was stopped from one that ended.
func JobStatus(status string, stopped bool) string {
	if stopped {
		return status + " (stopped)"
	}
	return status
}

// Allocs lists allocations.
func Allocs(allocs []*api.AllocationListStub, d cmd.Detail) cmd.Table {
	return allocTable(allocs, d, d)
}

// EvalAllocs lists an evaluation's allocations. Here only the IDs grow with the detail.
func EvalAllocs(allocs []*api.AllocationListStub, d cmd.Detail) cmd.Table {
	return allocTable(allocs, d, cmd.Detail{})
}

func allocTable(allocs []*api.AllocationListStub, ids, d cmd.Detail) cmd.Table {
	t := cmd.NewTable("ID")
	t.ExtendIf(d.Verbose, "Eval ID")
	t.Extend("Node ID")
	t.ExtendIf(d.Verbose, "Node Name")
	t.Extend("Task Group", "Version", "Desired", "Status", "Created", "Modified")
	for _, a := range allocs {
		t.Add(ids.ID(a.ID))
		t.ExtendIf(d.Verbose, a.EvalID)
		t.Extend(ids.ID(a.NodeID))
		t.ExtendIf(d.Verbose, a.NodeName)
		t.Extend(a.TaskGroup, a.JobVersion, a.DesiredStatus, a.ClientStatus, d.When(a.CreateTime), d.When(a.ModifyTime))
	}
	return t
}

// Evals lists evaluations.
func Evals(evals []*api.Evaluation, d cmd.Detail) cmd.Table {
	t := cmd.NewTable("ID", "Priority", "Triggered By", "Job ID", "Namespace", "Node ID", "Status", "Placement Failures")
	for _, e := range evals {
		t.Add(d.ID(e.ID), e.Priority, e.TriggeredBy, e.JobID, e.Namespace, d.ID(e.NodeID), e.Status, HasFailures(e))
	}
	return t
}

// HasFailures says whether an evaluation left allocations unplaced, if that is known yet.
func HasFailures(eval *api.Evaluation) string {
	if eval.Status == api.EvalStatusBlocked {
		return "N/A - In Progress"
	}
	return strconv.FormatBool(len(eval.FailedTGAllocs) > 0)
}

// Nodes lists nodes.
func Nodes(nodes []*api.NodeListStub, d cmd.Detail, withOS bool) cmd.Table {
	t := cmd.NewTable("ID", "Node Pool", "DC", "Name", "Class")
	t.ExtendIf(withOS, "OS")
	t.ExtendIf(d.Verbose, "Address", "Version")
	t.Extend("Drain", "Eligibility", "Status")
	for _, n := range nodes {
		t.Add(d.ID(n.ID), n.NodePool, n.Datacenter, n.Name, n.NodeClass)
		t.ExtendIf(withOS, n.Attributes["os.name"])
		t.ExtendIf(d.Verbose, n.Address, n.Version)
		t.Extend(n.Drain, n.SchedulingEligibility, n.Status)
	}
	return t
}

// Strings lists a map's entries in order.
func Strings(m map[string]string) (pairs cmd.Pairs) {
	for key, value := range Sorted(m) {
		pairs.Add(key, value)
	}
	return pairs
}

// Upcoming shows a future time and how far off it is.
func Upcoming(t, now time.Time) string {
	return cmd.Time(t) + " (" + t.Truncate(time.Second).Sub(now.Truncate(time.Second)).String() + " from now)"
}
