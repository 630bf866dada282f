// Package agent runs the agents that a benchmark measures, Drover's or Nomad's, and reads what they use.
// They listen on loopback, contact nothing else, and need no root.
package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

const baseConfig = `
data_dir             = %q
bind_addr            = "127.0.0.1"
enable_debug         = true
disable_update_check = true

ports {
  http = %d
  rpc  = %d
  serf = %d
}
advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}
limits {
  http_max_conns_per_client = 0
  rpc_max_conns_per_client  = 0
}
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
client {
  network_interface = %q
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec"
  }
}
`

// Agent is an agent's directory and ports, and its process while it has one.
type Agent struct {
	URL, RPCAddr string

	binary, dir string
	log         *os.File
	ports       *ports
	process     atomic.Pointer[process]
	parents     map[int32]int32 // of all processes, when last listed
}

// process is one run of an agent.
type process struct {
	*os.Process
	killed atomic.Bool
	exited chan struct{}
}

// Start starts an agent with config merged over the common settings, and does not wait for it. Close must follow.
func Start(binary, config, logPath string) (_ *Agent, err error) {
	a := &Agent{binary: binary}
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Close())
		}
	}()
	if a.ports, err = reservePorts(); err != nil {
		return nil, err
	}
	a.URL, a.RPCAddr = "http://"+loopback(a.ports.http), loopback(a.ports.rpc)
	if a.log, err = os.Create(logPath); err != nil {
		return nil, err
	}
	if a.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return nil, err
	}
	device := "lo"
	if runtime.GOOS == "darwin" {
		device = "lo0"
	}
	base := fmt.Sprintf(baseConfig, filepath.Join(a.dir, "data"), a.ports.http, a.ports.rpc, a.ports.serf, device)
	err = errors.Join(
		os.Chmod(a.dir, 0o755), // tasks may run as other users
		os.WriteFile(filepath.Join(a.dir, "base.hcl"), []byte(base), 0o644),
		os.WriteFile(filepath.Join(a.dir, "role.hcl"), []byte(config), 0o644),
	)
	if err != nil {
		return nil, err
	}
	return a, a.Launch()
}

// Launch starts the agent again after Kill.
func (a *Agent) Launch() error {
	cmd := exec.Command(a.binary, "agent", "-config", filepath.Join(a.dir, "base.hcl"), "-config", filepath.Join(a.dir, "role.hcl"))
	cmd.Stdout, cmd.Stderr = a.log, a.log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "NOMAD_") || strings.HasPrefix(v, "CONSUL_") || strings.HasPrefix(v, "VAULT_")
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // an interrupt is for the benchmark, which then cleans up
	if err := cmd.Start(); err != nil {
		return err
	}
	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // any exit that Kill did not cause is a fault, whatever its code
		close(p.exited)
	}()
	a.process.Store(p)
	return nil
}

// Fault returns an error if the agent has exited by itself.
func (a *Agent) Fault() error {
	p := a.process.Load()
	select {
	case <-p.exited:
		if !p.killed.Load() {
			return fmt.Errorf("the agent exited: see %s", a.log.Name())
		}
	default:
	}
	return nil
}

// Kill ends the agent with SIGKILL, and waits for that.
func (a *Agent) Kill() {
	if p := a.process.Load(); p != nil {
		p.killed.Store(true)
		_ = p.Kill() // it may have exited
		<-p.exited
	}
}

// Close ends the agent and all that it started, and removes its files but for the log.
func (a *Agent) Close() error {
	if a.process.Load() != nil {
		a.killAll()
	}
	if a.ports != nil {
		a.ports.guard.Close()
	}
	if a.log != nil {
		a.log.Close()
	}
	return a.removeDir()
}
