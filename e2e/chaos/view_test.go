package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/promise"
)

// view is what the API shows of the jobs and allocations. Each list is of one commit, and the lists are of different ones.
type view struct {
	jobs   []*api.JobListStub
	allocs []*api.AllocationListStub
	// jobsAfter was read last. A summary that is the same in both also held when the allocations were read.
	jobsAfter []*api.JobListStub
}

func (m *machine) view() (v view, err error) {
	if v.jobs, _, err = m.api.Jobs().List(nil); err != nil {
		return v, err
	}
	if v.allocs, _, err = m.api.Allocations().List(&api.QueryOptions{Params: map[string]string{"resources": "true"}}); err != nil {
		return v, err
	}
	v.jobsAfter, _, err = m.api.Jobs().List(nil)
	return v, err
}

func describe(a *api.AllocationListStub) string {
	return fmt.Sprintf("%s %.8s on %s (%s/%s)", a.Name, a.ID, a.NodeName, a.DesiredStatus, a.ClientStatus)
}

func hasEnded(a *api.AllocationListStub) bool {
	return slices.Contains([]string{api.AllocClientStatusComplete, api.AllocClientStatusFailed, api.AllocClientStatusLost}, a.ClientStatus)
}

func isHeld(a *api.AllocationListStub) bool {
	return (a.JobID == heldJob || a.JobID == retriedJob) &&
		a.ClientStatus == api.AllocClientStatusFailed && a.DesiredStatus == api.AllocDesiredStatusRun && a.NextAllocation == ""
}

// checkRoom adds up what each node has given out.
func (v view) checkRoom() error {
	type place struct {
		node string
		port int
	}
	memory, taken := map[string]int64{}, map[place]bool{}
	for _, a := range v.allocs {
		if a.DesiredStatus != api.AllocDesiredStatusRun || hasEnded(a) {
			continue
		}
		for _, task := range a.AllocatedResources.Tasks {
			memory[a.NodeName] += task.Memory.MemoryMB
		}
		if memory[a.NodeName] > nodeMemoryMB {
			return fmt.Errorf("%s has given out %d MB", a.NodeName, memory[a.NodeName])
		}
		for _, port := range a.AllocatedResources.Shared.Ports {
			if taken[place{a.NodeName, port.Value}] {
				return fmt.Errorf("%s has given out port %d twice", a.NodeName, port.Value)
			}
			taken[place{a.NodeName, port.Value}] = true
		}
	}
	return nil
}

// checkSummaries recounts. Unless exact, the counts of what has ended may include rows that were collected.
func (v view) checkSummaries(exact bool) error {
	for _, job := range v.jobs {
		summary := job.JobSummary
		got, want := summary.Summary[group], v.recount(job)
		gotChildren, wantChildren := *summary.Children, v.recountChildren(job)
		if !job.Stop && got.Queued > 0 {
			want.Queued = got.Queued // only the scheduler knows, until the cluster has converged
		}
		if !exact {
			want.Complete, want.Failed, want.Lost = max(want.Complete, got.Complete), max(want.Failed, got.Failed), max(want.Lost, got.Lost)
			wantChildren.Dead = max(wantChildren.Dead, gotChildren.Dead)
		}
		if gotChildren != wantChildren {
			return fmt.Errorf("%s counts the children %+v, and has %+v", job.ID, gotChildren, wantChildren)
		}
		steady := slices.ContainsFunc(v.jobsAfter, func(later *api.JobListStub) bool {
			return later.ID == job.ID && later.JobSummary.ModifyIndex == summary.ModifyIndex
		})
		if steady && got != want {
			return fmt.Errorf("%s counts %+v, and has %+v", job.ID, got, want)
		}
	}
	return nil
}

func (v view) recount(job *api.JobListStub) (s api.TaskGroupSummary) {
	counters := map[string]*int{
		api.AllocClientStatusPending: &s.Starting, api.AllocClientStatusRunning: &s.Running, api.AllocClientStatusUnknown: &s.Unknown,
		api.AllocClientStatusComplete: &s.Complete, api.AllocClientStatusFailed: &s.Failed, api.AllocClientStatusLost: &s.Lost,
	}
	for _, a := range v.allocs {
		if a.JobID == job.ID && a.CreateIndex > job.CreateIndex { // an older one is of a job that was purged
			*counters[a.ClientStatus]++
		}
	}
	return s
}

func (v view) recountChildren(parent *api.JobListStub) (s api.JobChildrenSummary) {
	counters := map[string]*int64{"pending": &s.Pending, "running": &s.Running, "dead": &s.Dead}
	for _, job := range v.jobs {
		if job.ParentID == parent.ID {
			*counters[job.Status]++
		}
	}
	return s
}

// checkTemplates rests on this: those tasks are restarted for ever, so that only their set-up can fail them.
func (v view) checkTemplates() error {
	for _, a := range v.allocs {
		if !slices.Contains(templated, a.JobID) || a.ClientStatus != api.AllocClientStatusFailed {
			continue
		}
		var events []string
		for _, state := range a.TaskStates {
			for _, event := range state.Events {
				events = append(events, event.Type+": "+event.DisplayMessage)
			}
		}
		return errors.New(describe(a) + ": " + strings.Join(events, "; "))
	}
	return nil
}

// holds has, by name, the allocations of heldJob that have been seen held in one era, and the index by which they were.
type holds map[string]uint64

// check finds an allocation that has taken the place of a held one, which may have been collected.
func (h holds) check(v view) error {
	for _, a := range v.allocs {
		if since, held := h[a.Name]; held && a.CreateIndex > since {
			return fmt.Errorf("%s was placed, though its name was held since index %d", describe(a), since)
		}
	}
	for _, a := range v.allocs {
		if _, known := h[a.Name]; !known && a.JobID == heldJob && isHeld(a) {
			h[a.Name] = a.ModifyIndex
		}
	}
	return nil
}

// judge returns the promises that a view breaks.
func (h holds) judge(v view) map[promise.Promise]error {
	verdicts := map[promise.Promise]error{
		promise.Fits: v.checkRoom(), promise.Recounts: v.checkSummaries(false), promise.TemplateSafe: v.checkTemplates(), promise.StaysHeld: h.check(v),
	}
	maps.DeleteFunc(verdicts, func(_ promise.Promise, err error) bool { return err == nil })
	return verdicts
}
