package template

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/pause"
)

// variables is the part of an agent's API that nomadVar needs. Each variable has one item, v.
type variables struct {
	mu      sync.Mutex
	values  map[string]string
	index   int
	changed chan struct{}
	down    bool
	waiting int    // blocked queries
	caller  string // the token and namespace of the latest query
}

func (v *variables) change(f func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	f()
	v.index++
	close(v.changed)
	v.changed = make(chan struct{})
}

func (v *variables) set(path, value string) { v.change(func() { v.values[path] = value }) }

func (v *variables) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.caller = r.Header.Get("X-Nomad-Token") + "@" + r.URL.Query().Get("namespace")
	if changed := v.changed; !v.down && r.URL.Query().Get("index") == strconv.Itoa(v.index) {
		v.waiting++
		v.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		v.mu.Lock()
		v.waiting--
	}
	w.Header().Set("X-Nomad-Index", strconv.Itoa(v.index))
	w.Header().Set("X-Nomad-LastContact", "0")
	switch value, ok := v.values[strings.TrimPrefix(r.URL.Path, "/v1/var/")]; {
	case v.down:
		http.Error(w, "No path to region", http.StatusInternalServerError)
	case !ok:
		http.NotFound(w, r)
	default:
		_ = json.NewEncoder(w).Encode(map[string]map[string]string{"Items": {"v": value}})
	}
}

// process loads local/f, or $V, when it starts, and again on a script or a signal that it is old enough to handle.
type process struct {
	spec    driver.Spec
	started time.Time
	loaded  []string
	exit    *driver.Exit
	ended   chan struct{}
}

func (p *process) load() {
	content, _ := os.ReadFile(filepath.Join(p.spec.Dir.Local(), "f"))
	p.loaded = append(p.loaded, string(content))
}

func (p *process) end(code int) {
	if p.exit == nil {
		p.exit = &driver.Exit{Code: code, At: time.Now()}
		close(p.ended)
	}
}

// host is a driver whose processes outlive agents.
type host struct {
	driver.Driver
	launchTime, handlerAge time.Duration

	mu        sync.Mutex
	processes []*process
}

func (*host) Traits() driver.Traits                       { return driver.Traits{KillSignal: syscall.SIGINT} }
func (*host) Release(context.Context, driver.RunID) error { return nil }

func (h *host) with(ctx context.Context, id driver.RunID, f func(*process)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.processes {
		if p.spec.ID == id && ctx.Err() == nil {
			f(p)
			return nil
		}
	}
	return driver.ErrNoRun
}

// Start takes time both before and after the process reads its file.
func (h *host) Start(ctx context.Context, spec driver.Spec) (driver.Run, error) {
	if !pause.For(ctx, h.launchTime) {
		return driver.Run{}, ctx.Err()
	}
	p := &process{spec: spec, started: time.Now(), ended: make(chan struct{})}
	if value, ok := spec.Env["V"]; ok {
		p.loaded = []string{"V=" + value}
	} else {
		p.load()
	}
	h.mu.Lock()
	h.processes = append(h.processes, p)
	h.mu.Unlock()
	pause.For(ctx, h.launchTime)
	return driver.Run{StartedAt: p.started}, nil
}

func (h *host) Recover(ctx context.Context, id driver.RunID) (run driver.Run, err error) {
	err = h.with(ctx, id, func(p *process) { run = driver.Run{StartedAt: p.started, Exit: p.exit} })
	return run, err
}

func (h *host) Wait(ctx context.Context, id driver.RunID) (driver.Exit, error) {
	var found *process
	if err := h.with(ctx, id, func(p *process) { found = p }); err != nil {
		return driver.Exit{}, err
	}
	select {
	case <-found.ended:
		return *found.exit, nil
	case <-ctx.Done():
		return driver.Exit{}, ctx.Err()
	}
}

func (h *host) Signal(ctx context.Context, id driver.RunID, sig syscall.Signal) error {
	return h.with(ctx, id, func(p *process) {
		if sig == syscall.SIGHUP && time.Since(p.started) >= h.handlerAge {
			p.load()
		} else {
			p.end(128 + int(sig))
		}
	})
}

func (h *host) Kill(ctx context.Context, id driver.RunID) error {
	return h.Signal(ctx, id, syscall.SIGKILL)
}

// Exec fails if the process ends meanwhile, as a real script is killed with it.
func (h *host) Exec(ctx context.Context, spec driver.Spec, _ driver.Command) (exit driver.Exit, err error) {
	if run, err := h.Recover(ctx, spec.ID); err != nil || run.Exit != nil {
		return exit, driver.ErrNotRunning
	}
	err = h.with(ctx, spec.ID, (*process).load)
	pause.For(ctx, h.launchTime)
	if run, _ := h.Recover(ctx, spec.ID); run.Exit != nil {
		exit.Code = 137
	}
	return exit, err
}

// latest calls f with the newest process, if there is one.
func (h *host) latest(f func(*process)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.processes); n > 0 {
		f(h.processes[n-1])
	}
}

type fixedToken model.Credential

func (f fixedToken) Token(context.Context) (model.Credential, error) { return model.Credential(f), nil }

// rig is a real runner and real templates for one task, between a fake API and a fake driver. It needs a synctest bubble.
type rig struct {
	t      *testing.T
	config Config
	task   *model.Task
	dir    allocdir.TaskDir
	vars   *variables
	host   *host

	runner *runner.Runner
	kill   context.CancelFunc

	mu    sync.Mutex
	saved state.Record
	fuse  int // the agent dies at the write that brings this to zero
}

func newRig(t *testing.T, templates ...*model.Template) *rig {
	task := &model.Task{
		Name: "t", Driver: "fake", Templates: templates, KillTimeout: time.Second, Env: map[string]string{"UP": "../../.."},
		RestartPolicy: &model.RestartPolicy{Interval: 1000 * time.Hour, Delay: 2 * time.Second, Mode: model.RestartModeFail},
	}
	job := &model.Job{Type: model.JobTypeService, TaskGroups: []*model.TaskGroup{{Tasks: []*model.Task{task}}}}
	alloc := &model.Allocation{ID: "a", Namespace: "team", Job: job, DesiredStatus: model.DesiredRun}
	r := &rig{
		t: t, task: task, dir: allocdir.New(t.TempDir(), alloc.ID).Task(task.Name), host: &host{},
		config: Config{Denylist: []string{"writeTo*"}, NomadRetry: Retry{Attempts: 3, Backoff: time.Second}},
		vars:   &variables{values: map[string]string{"a": "1"}, index: 1, changed: make(chan struct{})},
		saved:  state.Record{Alloc: alloc, State: lifecycle.NewState(alloc, false, time.Now())},
	}
	must.NoError(t, os.MkdirAll(r.dir.Local(), 0o755))
	t.Cleanup(r.stopAgent)
	return r
}

// startAgent starts the agent from what was last stored, and lets it come to rest.
func (r *rig) startAgent() *rig {
	r.stopAgent()
	ctx, kill := context.WithCancel(context.Background())
	identity := func(*setup.Task) setup.Prepare {
		return func(_ context.Context, start *setup.Start) error {
			start.Identity = fixedToken("jwt")
			return nil
		}
	}
	r.kill, r.runner = kill, runner.New(&runner.Host{
		AllocDir: filepath.Dir(string(r.dir.Alloc)), Drivers: map[string]driver.Driver{"fake": r.host},
		Env: func() taskenv.Host {
			return taskenv.Host{Node: &model.Node{Name: "node"}, Env: map[string]string{"HOME": "/root"}}
		},
		Steps: []setup.Step{identity, Step(r.config, r.vars)}, MaxKillTimeout: time.Minute,
		Report: func(*model.Allocation) {}, Logger: hclog.NewNullLogger(),
		Save: func(record state.Record) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			if ctx.Err() != nil {
				return errors.New("the agent is dead")
			}
			r.saved = record
			if r.fuse--; r.fuse == 0 {
				kill()
			}
			return nil
		},
	}, lifecycle.Wish{Alloc: r.saved.Alloc, Confirmed: true}, r.saved.State)
	go r.runner.Run(ctx)
	synctest.Wait()
	return r
}

func (r *rig) stopAgent() {
	if r.runner != nil {
		r.kill()
		<-r.runner.Stopped()
	}
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// set changes a variable, and allows for the pace of queries.
func (r *rig) set(path, value string) {
	r.vars.set(path, value)
	r.pass(paceAfterNothing)
}

func (r *rig) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir.Path(), path))
	return string(content)
}

func (r *rig) write(path, content string) {
	must.NoError(r.t, os.WriteFile(filepath.Join(r.dir.Path(), path), []byte(content), 0o644))
}

func (r *rig) state() *model.TaskState { return r.runner.Status().TaskStates["t"] }

func (r *rig) events() string {
	var lines []string
	for _, event := range r.state().Events {
		lines = append(lines, string(event.Type)+": "+event.DisplayMessage)
	}
	return strings.Join(lines, "\n")
}

// loads lists what the newest process has loaded.
func (r *rig) loads() (loaded []string) {
	r.host.latest(func(p *process) { loaded = p.loaded })
	return loaded
}

func (r *rig) crash() { r.host.latest(func(p *process) { p.end(1) }) }

func valueOf(path string) string { return `{{ with nomadVar "` + path + `" }}{{ .v }}{{ end }}` }

func signalled(text string) *model.Template {
	return &model.Template{EmbeddedTmpl: text, DestPath: "local/f", ChangeMode: model.ChangeSignal, ChangeSignal: "SIGHUP"}
}

func silent(text, destination string) *model.Template {
	return &model.Template{EmbeddedTmpl: text, DestPath: destination, ChangeMode: model.ChangeNoop}
}
