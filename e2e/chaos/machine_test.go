package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/promise"
)

// patience is how long a user waits for an answer.
const patience = 3 * time.Second

// machine is an agent's network namespace and disk, and its process while it has one.
type machine struct {
	w             *world
	name, address string
	binary        string
	dir           string // holds its configuration and log, which no full disk reaches
	http          *http.Client
	api           *api.Client

	mu    sync.Mutex // guards the rest
	agent *os.Process
	doom  bool // the agent has been told to end
	ended chan struct{}
}

func (w *world) newMachine(name, address, config string) *machine {
	m := &machine{w: w, name: name, address: address, binary: harness.Binary(w.t), dir: filepath.Join(w.dir, name)}
	must.NoError(w.t, os.MkdirAll(m.dataDir(), 0o755))
	config = fmt.Sprintf(agentConfig, name, address, m.dataDir()) + config
	must.NoError(w.t, os.WriteFile(filepath.Join(m.dir, "agent.hcl"), []byte(config), 0o644))
	m.mountDisk()
	m.plugIn()
	// On a connection of its own a request is never sent twice, and a refusal proves that it was not sent.
	m.http = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	var err error
	m.api, err = api.NewClient(&api.Config{Address: m.url(""), HttpClient: m.http})
	must.NoError(w.t, err)
	return m
}

func (m *machine) String() string         { return m.name }
func (m *machine) url(path string) string { return "http://" + m.address + ":4646" + path }
func (m *machine) dataDir() string        { return filepath.Join(m.dir, "data") }

func (m *machine) start() {
	log, err := os.OpenFile(filepath.Join(m.dir, "agent.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		m.w.rig(err)
		return
	}
	defer log.Close()
	cmd := exec.Command("nsenter", "--net=/run/netns/"+m.name, m.binary, "agent", "-config", filepath.Join(m.dir, "agent.hcl"))
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, []string{"PATH=" + os.Getenv("PATH")}
	if err := cmd.Start(); err != nil {
		m.w.rig(err)
		return
	}
	ended := make(chan struct{})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.agent, m.doom, m.ended = cmd.Process, false, ended
	go func() {
		defer close(ended)
		err := cmd.Wait()
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.doom {
			m.w.breach(promise.StaysUp, "%s ended by itself: %v", m, err)
		}
	}()
}

func (m *machine) pid() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.agent.Pid
}

// signal does nothing to an agent that has ended, which start reports.
func (m *machine) signal(signal syscall.Signal) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.agent.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		m.w.rig(err)
	}
}

// end sends the agent a signal that should end it, and waits for that.
func (m *machine) end(signal syscall.Signal) {
	m.mu.Lock()
	m.doom = true
	ended := m.ended
	m.mu.Unlock()
	m.signal(signal)
	select {
	case <-ended:
	case <-time.After(restTime):
		m.w.breach(promise.Tidy, "%s still runs %v after the signal %q", m, restTime, signal)
	}
}

func (m *machine) kill() { m.end(syscall.SIGKILL) }

// supervisors returns the machine's one supervisor, or none between two of them.
func (m *machine) supervisors() []process {
	return slices.DeleteFunc(processes(), func(p process) bool {
		return !p.leadsSession || !strings.Contains(p.commandLine(), "internal-supervisor "+m.dataDir())
	})
}

func (m *machine) tasks() []task {
	return slices.DeleteFunc(tasks(), func(t task) bool { return t.machine != m.name })
}

// keepEvidence saves what the end of the namespaces would take away, as far as it can be had.
func (m *machine) keepEvidence() {
	for name, path := range map[string]string{
		"goroutines.txt": "/v1/agent/pprof/goroutine?debug=1",
		"jobs.json":      "/v1/jobs?stale&pretty", "allocations.json": "/v1/allocations?stale&pretty",
		"evaluations.json": "/v1/evaluations?stale&pretty", "deployments.json": "/v1/deployments?stale&pretty",
	} {
		if _, body, err := m.call(http.MethodGet, path, nil); err == nil {
			_ = os.WriteFile(filepath.Join(m.dir, name), body, 0o644)
		}
	}
	_ = exec.Command("cp", "-a", "--one-file-system", m.dataDir(), filepath.Join(m.dir, "disk")).Run()
}
