package harness

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

// TaskName names the one task of the jobs that are built here.
const TaskName = "task"

// Service returns a job with one task, which runs a shell script and is neither
// restarted nor rescheduled. The script's pid is recorded for [Agent.PID].
func Service(id, script string) *api.Job { return shellJob(id, api.JobTypeService, script) }

// Batch is Service for a batch job.
func Batch(id, script string) *api.Job { return shellJob(id, api.JobTypeBatch, script) }

func shellJob(id, jobType, script string) *api.Job {
	task := &api.Task{
		Name: TaskName, Driver: "raw_exec",
		Config:    map[string]any{"command": "/bin/sh", "args": []string{"-c", `echo $$ >"$NOMAD_TASK_DIR/pid"; ` + script}},
		Resources: &api.Resources{CPU: new(20), MemoryMB: new(64)},
	}
	group := &api.TaskGroup{
		Name: new("group"), Tasks: []*api.Task{task},
		RestartPolicy:    &api.RestartPolicy{Attempts: new(0), Mode: new("fail")},
		ReschedulePolicy: &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)},
		EphemeralDisk:    &api.EphemeralDisk{SizeMB: new(110)},
	}
	if jobType == api.JobTypeService {
		group.Update = &api.UpdateStrategy{MinHealthyTime: new(10 * time.Millisecond)}
	}
	return &api.Job{ID: &id, Type: &jobType, TaskGroups: []*api.TaskGroup{group}}
}

// WebService returns a job that serves its pid on the dynamic port "http", and logs each path. The program is the test binary.
func (a *Agent) WebService(id string) *api.Job {
	self, err := os.Executable()
	must.NoError(a.t, err)
	job := Service(id, `exec "$PROGRAM" `+webServerArg)
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"PROGRAM": self}
	job.TaskGroups[0].Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	return job
}

const webServerArg = "serve-web"

func serveWeb() {
	panic(http.ListenAndServe(os.Getenv("NOMAD_ADDR_http"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println("served", r.URL.Path)
		fmt.Fprint(w, os.Getpid())
	})))
}

// Register submits a job.
func (a *Agent) Register(job *api.Job) {
	a.t.Helper()
	_, _, err := a.API.Jobs().Register(job, nil)
	must.NoError(a.t, err)
}

// RunJob submits a job, and returns its one allocation once that is running.
func (a *Agent) RunJob(job *api.Job) *api.Allocation {
	a.t.Helper()
	a.Register(job)
	return a.WaitForAllocs(*job.ID, api.AllocClientStatusRunning, 1)[0]
}

// WaitForAllocs waits until exactly count allocations of a job have a client status, and returns them.
func (a *Agent) WaitForAllocs(jobID, status string, count int) (allocs []*api.Allocation) {
	a.t.Helper()
	Eventually(a.t, fmt.Sprintf("%s has %d %s allocations", jobID, count, status), func() error {
		stubs, _, err := a.API.Jobs().Allocations(jobID, false, nil)
		if err != nil {
			return err
		}
		var statuses []string
		allocs = nil
		for _, stub := range stubs {
			if statuses = append(statuses, stub.ClientStatus); stub.ClientStatus != status {
				continue
			}
			alloc, _, err := a.API.Allocations().Info(stub.ID, nil)
			if err != nil {
				return err
			}
			allocs = append(allocs, alloc)
		}
		if len(allocs) != count {
			return fmt.Errorf("they are %v", statuses)
		}
		return nil
	})
	return allocs
}

// PID waits for the pid that an allocation's task recorded when it last started.
func (a *Agent) PID(alloc *api.Allocation) (pid int) {
	a.t.Helper()
	Eventually(a.t, "the task records its pid", func() (err error) {
		_, text := a.HTTP(http.MethodGet, "/v1/client/fs/cat/"+alloc.ID+"?path="+TaskName+"/local/pid", "")
		pid, err = strconv.Atoi(strings.TrimSpace(text))
		return err
	})
	return pid
}

// Stdout returns what an allocation's task has printed so far, or why that cannot be read.
func (a *Agent) Stdout(alloc *api.Allocation) string {
	a.t.Helper()
	_, text := a.HTTP(http.MethodGet, "/v1/client/fs/logs/"+alloc.ID+"?type=stdout&plain=true&task="+TaskName, "")
	return text
}

// HTTP sends the agent a request as it is written, and returns the status and the body.
func (a *Agent) HTTP(method, path, body string) (int, string) {
	a.t.Helper()
	status, text, err := fetch(a.HTTPClient(), method, a.URL(path), body, a.Token)
	must.NoError(a.t, err)
	return status, text
}

// Fetch makes an HTTP request on a connection of its own, and returns the status and the body.
func Fetch(method, url, body string) (int, string, error) {
	return fetch(plainClient(), method, url, body, "")
}

func plainClient() *http.Client {
	return &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
}

func fetch(client *http.Client, method, url, body, token string) (int, string, error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		req.Header.Set("X-Nomad-Token", token)
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), err
}
