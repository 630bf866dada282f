package chaos

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/promise"
)

const (
	// reconnectBound is how soon a new allocation starts once there is a leader. A connection that still looks healthy adds a heartbeat.
	reconnectBound = 15*time.Second + 2*heartbeatTTL
	// restTime is for all the rest. Only a run that fails spends it.
	restTime = 90 * time.Second
)

// checkReconnection starts when the faults stop. Its time counts from when a leader has taken the new work.
func (r *round) checkReconnection() bool {
	version := fmt.Sprint(time.Now().UnixNano())
	if !r.insist(func() error { return submit(r.servers[0].api, probeJob, version) }) {
		return false
	}
	began := time.Now()
	ok := r.within(reconnectBound, promise.Reconnects, func() error {
		probes := tasksOf(probeJob)
		for _, m := range r.clients {
			if !slices.ContainsFunc(probes, func(t task) bool { return t.machine == m.name && t.version == version }) {
				return fmt.Errorf("%s does not run the probe", m)
			}
		}
		return nil
	})
	if ok {
		r.tell("every node runs new work after %v", time.Since(began).Round(10*time.Millisecond))
	}
	return ok
}

func (r *round) checkRest() bool {
	began := time.Now()
	ok := r.insist(r.checkConverged) && r.insist(r.checkReceipts) &&
		r.within(restTime, promise.Durable, r.checkReplicas) && r.insist(r.checkReplicasAgree) &&
		r.within(restTime, promise.TemplateSeen, r.checkLoaded)
	if ok {
		r.tell("the cluster has converged after %v more", time.Since(began).Round(10*time.Millisecond))
	}
	return ok
}

// checkReplicas has each server answer from its own copy of the state.
func (r *round) checkReplicas() error {
	for _, m := range r.servers {
		if path, err := r.missingReceipt(m, &api.QueryOptions{AllowStale: true}); err != nil {
			return err
		} else if path != "" {
			return fmt.Errorf("%s lacks the variable %s", m, path)
		}
	}
	return nil
}

// checkReplicasAgree wants the servers' own copies to have the same jobs, evaluations and allocations, last changed by the same entries.
func (w *world) checkReplicasAgree() error {
	type row struct {
		ID          string
		ModifyIndex uint64
	}
	for _, path := range []string{"/v1/jobs", "/v1/evaluations", "/v1/allocations"} {
		lists := make([][]row, len(w.servers))
		for i, m := range w.servers {
			if _, err := m.api.Raw().Query(path, &lists[i], &api.QueryOptions{AllowStale: true}); err != nil {
				return err
			}
			if !slices.Equal(lists[0], lists[i]) {
				return fmt.Errorf("%s and %s differ in %s", w.servers[0], m, path)
			}
		}
	}
	return nil
}

// checkLoaded makes no change of its own, which would make up for one that was lost.
func (r *round) checkLoaded() error {
	config, _, err := r.servers[0].api.Variables().Read(configPath, nil)
	if err != nil {
		return err
	}
	for _, t := range tasks() {
		if want := config.Items["value"]; slices.Contains(templated, t.job) && t.name != want {
			return fmt.Errorf("%v has loaded %q, and the variable is %q", t, t.name, want)
		}
	}
	return nil
}

// checkMembers wants all servers to vote, and all nodes to be ready.
func (w *world) checkMembers() error {
	via := w.servers[0].api
	peers, err := via.Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	if voters := slices.DeleteFunc(peers.Servers, func(s *api.RaftServer) bool { return !s.Voter }); len(voters) != len(w.servers) {
		return fmt.Errorf("%d servers vote", len(voters))
	}
	nodes, _, err := via.Nodes().List(nil)
	if err != nil {
		return err
	}
	for _, m := range w.clients {
		if !slices.ContainsFunc(nodes, func(n *api.NodeListStub) bool { return n.Name == m.name && n.Status == api.NodeStatusReady }) {
			return fmt.Errorf("%s is not ready", m)
		}
	}
	return nil
}

// checkConverged wants a moment at which nothing remains to be done.
func (w *world) checkConverged() error {
	if err := w.checkMembers(); err != nil {
		return err
	}
	via := w.servers[0]
	waiting, _, err := via.api.Evaluations().List(&api.QueryOptions{Filter: `Status == "pending"`})
	if err != nil {
		return err
	}
	if len(waiting) > 0 {
		return fmt.Errorf("evaluation %s of %s is pending", waiting[0].ID, waiting[0].JobID)
	}
	v, err := via.view()
	if err != nil {
		return err
	}
	return errors.Join(v.checkProcesses(tasks()), v.checkCounts(len(w.clients)), checkServices(via, v))
}

// checkProcesses compares the servers' allocations with the machines' processes.
func (v view) checkProcesses(live []task) error {
	for _, t := range live {
		if !slices.ContainsFunc(v.allocs, func(a *api.AllocationListStub) bool { return a.ID == t.alloc && runs(a) }) {
			return fmt.Errorf("%v runs, and the servers do not think so", t)
		}
	}
	for _, a := range v.allocs {
		if !hasEnded(a) && !slices.ContainsFunc(live, func(t task) bool { return t.alloc == a.ID }) {
			return fmt.Errorf("%s has no process", describe(a))
		}
	}
	return nil
}

func runs(a *api.AllocationListStub) bool {
	return a.DesiredStatus == api.AllocDesiredStatusRun && a.ClientStatus == api.AllocClientStatusRunning
}

// checkCounts wants each service at its count, running or held, and all batch work done. There is room for that.
func (v view) checkCounts(nodes int) error {
	for id := range counts {
		if !slices.ContainsFunc(v.jobs, func(job *api.JobListStub) bool { return job.ID == id }) {
			return fmt.Errorf("%s is gone", id)
		}
	}
	for _, job := range v.jobs {
		want, filled := counts[job.ID], 0
		if job.Type == api.JobTypeSystem {
			want = nodes
		}
		for _, a := range v.allocs {
			if a.JobID == job.ID && (runs(a) || isHeld(a)) {
				filled++
			}
		}
		switch queued := job.JobSummary.Summary[group].Queued; {
		case filled != want || queued > 0:
			return fmt.Errorf("%s has %d running or held and %d queued, and should have %d", job.ID, filled, queued, want)
		case job.Type == api.JobTypeBatch && !job.Periodic && !job.ParameterizedJob && job.Status != "dead":
			return fmt.Errorf("%s is %s", job.ID, job.Status)
		}
	}
	return nil
}

// checkServices wants the catalogue to list just the allocations of webJob that run.
func checkServices(via *machine, v view) error {
	services, _, err := via.api.Services().Get(webJob, nil)
	if err != nil {
		return err
	}
	var listed, running []string
	for _, service := range services {
		listed = append(listed, service.AllocID)
	}
	for _, a := range v.allocs {
		if a.JobID == webJob && runs(a) {
			running = append(running, a.ID)
		}
	}
	slices.Sort(listed)
	if slices.Sort(running); !slices.Equal(listed, running) {
		return fmt.Errorf("the service %s lists %v, and %v run", webJob, listed, running)
	}
	return nil
}

// checkExactSummaries has the summaries forget the rows that were collected, which leaves any drift in plain sight.
func (r *round) checkExactSummaries() bool {
	var v view
	if r.insist(r.servers[0].api.System().ReconcileSummaries) && r.insist(func() (err error) { v, err = r.servers[0].view(); return err }) {
		if err := v.checkSummaries(true); err != nil {
			r.breach(promise.Recounts, "%v", err)
		}
	}
	return r.sound()
}
