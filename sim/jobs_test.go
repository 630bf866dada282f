package sim

import (
	"sync"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/jobspec"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

const (
	webJob    = "web"    // rolling updates of large allocations with a static port
	stickyJob = "sticky" // outlasts a disconnect
	heldJob   = "held"   // is neither restarted nor rescheduled
	proxyJob  = "proxy"  // is signalled when a variable changes, and is restarted for ever
	systemJob = "system"
	batchJob  = "batch" // is dispatched
	probeJob  = "probe" // is first submitted when the faults stop

	configPath = "nomad/jobs/" + proxyJob
)

const (
	runs = `
		driver       = "raw_exec"
		kill_timeout = "1s"
		config { command = "serve" }`
	persists = `
		restart {
			attempts = 1
			interval = "10s"
			delay    = "2s"
			mode     = "delay"
		}`
	moves = `
		restart { attempts = 0 }
		reschedule {
			delay          = "5s"
			delay_function = "constant"
			unlimited      = true
		}`
	noDeployments = `
		update { max_parallel = 0 }`
)

var jobspecs = map[string]string{
	webJob: `group "g" {
		count = 2` + moves + `
		update { min_healthy_time = "1s" }
		migrate { min_healthy_time = "1s" }
		network {
			port "http" { static = 8080 }
		}
		task "main" {` + runs + `
			resources { memory = 3000 }
		}
	}`,
	stickyJob: `group "g" {` + moves + noDeployments + `
		disconnect { lost_after = "20s" }
		task "main" {` + runs + `
			resources { memory = 3000 }
		}
	}`,
	heldJob: `group "g" {
		count = 2` + noDeployments + `
		restart {
			attempts = 0
			mode     = "fail"
		}
		reschedule {
			attempts  = 0
			unlimited = false
		}
		task "main" {` + runs + `
		}
	}`,
	proxyJob: `group "g" {` + persists + noDeployments + `
		task "main" {` + runs + `
			template {
				data          = "{{ with nomadVar \"` + configPath + `\" }}{{ .value }}{{ end }}"
				destination   = "local/config"
				change_mode   = "signal"
				change_signal = "SIGHUP"
				splay         = "500ms"
			}
		}
	}`,
	systemJob: `type = "system"
	group "g" {` + persists + `
		task "main" {` + runs + `
		}
	}`,
	batchJob: `type = "batch"
	parameterized {}
	group "g" {
		task "main" {
			driver       = "raw_exec"
			kill_timeout = "1s"
			config { command = "work" }
			resources { memory = 3000 }
		}
	}`,
	probeJob: `type = "system"
	group "g" {
		task "main" {` + runs + `
			resources { memory = 10 }
		}
	}`,
}

var parsedJobs = sync.OnceValue(func() map[string]*model.Job {
	jobs := map[string]*model.Job{}
	for id, body := range jobspecs {
		parsed, err := jobspec.Parse(jobspec.Source{File: jobspec.File{Name: id, Body: []byte(`job "` + id + "\" {\n" + body + "\n}")}})
		if err != nil {
			panic(err)
		}
		jobs[id] = modeltest.Resolve(parsed.Job)
	}
	return jobs
})

func newJob(id string) *model.Job { return deep.Copy(parsedJobs()[id]) }
