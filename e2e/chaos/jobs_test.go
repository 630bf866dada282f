package chaos

import (
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/e2e/harness"
)

const (
	webJob      = "web"      // rolling updates of large allocations with a static port
	stickyJob   = "sticky"   // outlasts a disconnect, and is isolated
	heldJob     = "held"     // is neither restarted nor rescheduled, and nobody asks for it during the faults
	retriedJob  = "retried"  // is the same, but is asked for at any time
	proxyJob    = "proxy"    // is signalled when a variable changes
	jailedJob   = "jailed"   // is the same, but is isolated
	reloadedJob = "reloaded" // is restarted when the variable changes
	systemJob   = "system"
	batchJob    = "batch"    // is run again with each new version
	convertJob  = "convert"  // is dispatched, and its large children compete for room
	periodicJob = "periodic" // launches every five seconds
	probeJob    = "probe"    // is new work for every node, when the faults stop

	configPath = "nomad/jobs" // which every task may read
	group      = "group"

	// A node fits two large allocations beside all the small ones.
	largeMB, smallMB = 1000, 24
	webPort          = 8080
)

var (
	workload  = []string{webJob, stickyJob, heldJob, retriedJob, proxyJob, jailedJob, reloadedJob, systemJob, batchJob, convertJob, periodicJob}
	templated = []string{proxyJob, jailedJob, reloadedJob}
	// counts has the services, and how many each should run.
	counts = map[string]int{webJob: 2, stickyJob: 1, heldJob: 2, retriedJob: 1, proxyJob: 2, jailedJob: 1, reloadedJob: 1}
)

const (
	// serve has a second process for the supervisor to clear up, and uses no processor.
	serve = `trap exit INT; echo serving; sleep 86400 & while kill -0 $!; do wait; done`
	// load shows the file as the process's name, which needs no disk.
	load = `load() { read -r value <"$NOMAD_TASK_DIR/config"; printf %s "$value" >/proc/self/comm; }; trap load HUP; load; `
)

// newJob returns a job of the workload. Another version replaces its allocations.
func newJob(id, version string) *api.Job {
	job := harness.Service(id, "")
	g := job.TaskGroups[0]
	task := g.Tasks[0]
	task.Env = map[string]string{"MACHINE": "${node.unique.name}", "VERSION": version}
	task.Resources.MemoryMB, task.KillTimeout = new(smallMB), new(time.Second)
	g.Count, g.Update = new(max(counts[id], 1)), &api.UpdateStrategy{MaxParallel: new(0)}
	script := serve
	restarts := &api.RestartPolicy{Attempts: new(2), Interval: new(5 * time.Second), Delay: new(time.Second), Mode: new("delay")}
	moves := &api.ReschedulePolicy{Delay: new(5 * time.Second), DelayFunction: new("constant"), Unlimited: new(true)}
	switch id {
	case webJob:
		g.ReschedulePolicy, g.Update = moves, &api.UpdateStrategy{MinHealthyTime: new(500 * time.Millisecond)}
		g.Networks = []*api.NetworkResource{{ReservedPorts: []api.Port{{Label: "http", Value: webPort}}}}
		g.Services = []*api.Service{{Name: id, PortLabel: "http", Provider: "nomad"}}
		task.Resources.MemoryMB = new(largeMB)
	case stickyJob:
		g.RestartPolicy, g.ReschedulePolicy, g.Disconnect = restarts, moves, &api.DisconnectStrategy{LostAfter: new(20 * time.Second)}
		task.Driver, task.Resources.MemoryMB = "exec", new(largeMB)
	case proxyJob, jailedJob, reloadedJob:
		g.RestartPolicy, g.ReschedulePolicy, script = restarts, moves, load+serve
		task.Templates = []*api.Template{configTemplate(id)}
		if id == jailedJob {
			task.Driver = "exec"
		}
	case systemJob, probeJob:
		job.Type, g.RestartPolicy, g.ReschedulePolicy = new(api.JobTypeSystem), restarts, nil
	case batchJob, convertJob, periodicJob:
		job.Type, g.Update, script = new(api.JobTypeBatch), nil, `sleep 1; exit $NOMAD_META_exit`
	}
	switch id {
	case convertJob:
		job.ParameterizedJob, task.Resources.MemoryMB = &api.ParameterizedJobConfig{MetaRequired: []string{"exit"}}, new(largeMB)
	case periodicJob:
		job.Periodic = &api.PeriodicConfig{Specs: []string{"*/5 * * * * * *"}, ProhibitOverlap: new(true)}
	}
	task.Config = map[string]any{"command": "/bin/sh", "args": []string{"-c", script}}
	return job
}

func configTemplate(id string) *api.Template {
	template := &api.Template{
		EmbeddedTmpl: new(`{{ with nomadVar "` + configPath + `" }}{{ .value }}{{ end }}` + "\n"),
		DestPath:     new("local/config"), ChangeMode: new("signal"), ChangeSignal: new("SIGHUP"), Splay: new(100 * time.Millisecond),
		Wait: &api.WaitConfig{Min: new(50 * time.Millisecond), Max: new(200 * time.Millisecond)},
	}
	if id == reloadedJob {
		template.ChangeMode, template.ChangeSignal, template.Splay = new("restart"), nil, new(time.Second)
	}
	return template
}
