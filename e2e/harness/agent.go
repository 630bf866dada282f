package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/shoenig/test/must"
)

// Options describe an agent. With neither Server nor Client, it runs with -dev.
type Options struct {
	Server, Client bool
	Expect         int      // bootstrap_expect, 1 by default
	Join           []string // a server's peers by gossip address, or a client's servers by RPC address
	Config         string   // HCL that is merged over the harness's own
	Binary         string   // in place of the one for its role
	ConfigDir      string   // read in place of harness.hcl and test.hcl, to which it may link
	CLI            string   // in place of the one for commands
}

// Agent is an agent's directory and ports, and its process while it has one.
type Agent struct {
	Options // take effect at the next start

	Name                        string
	Dir                         string // holds all its files, and is where its CLI runs
	HTTPAddr, RPCAddr, SerfAddr string
	API                         *api.Client
	// Token is what API, HTTP and the CLI send. Set it with UseToken.
	Token string

	t       testing.TB
	ports   portBlock
	process *Command

	authority Authority // empty without TLS
}

// Dev starts an agent with -dev, and waits until it can run jobs.
func Dev(t testing.TB) *Agent { return Start(t, Options{}) }

// Single starts a server and client in one process, on a data directory, and waits until it can run jobs.
func Single(t testing.TB) *Agent { return Start(t, Options{Server: true, Client: true}) }

// Start starts an agent, and waits until it is ready.
func Start(t testing.TB, options Options) *Agent {
	t.Helper()
	a := New(t, options)
	a.Start()
	return a
}

// New prepares an agent without starting it.
func New(t testing.TB, options Options) *Agent {
	t.Helper()
	ports := reservePorts(t)
	dir, err := os.MkdirTemp("", "e2e") // t.TempDir is too long for the path of a socket
	must.NoError(t, err)
	dir, err = filepath.EvalSymlinks(dir)
	must.NoError(t, err)
	must.NoError(t, os.Chmod(dir, 0o755)) // tasks may run as other users
	a := &Agent{
		Options: options, Name: fmt.Sprintf("agent-%d", ports), Dir: dir, t: t, ports: ports,
		HTTPAddr: loopback(ports.port(1)), RPCAddr: loopback(ports.port(2)), SerfAddr: loopback(ports.port(3)),
	}
	t.Cleanup(a.cleanUp)
	a.API, err = api.NewClient(&api.Config{Address: a.URL("")})
	must.NoError(t, err)
	return a
}

// UseToken makes the test's later requests to the agent carry an ACL token, or none.
func (a *Agent) UseToken(secret string) {
	a.Token = secret
	a.API.SetSecretID(secret)
}

// Bootstrap makes the first management token of a server that has been launched with ACLs, and uses it.
func (a *Agent) Bootstrap() {
	a.t.Helper()
	Eventually(a.t, "ACLs are bootstrapped", func() error {
		token, _, err := a.API.ACLTokens().Bootstrap(nil)
		if err == nil {
			a.UseToken(token.SecretID)
		}
		return err
	})
}

// URL returns the address of a path of the HTTP API.
func (a *Agent) URL(path string) string {
	if a.authority != "" {
		return "https://" + a.HTTPAddr + path
	}
	return "http://" + a.HTTPAddr + path
}

// DataDir returns the agent's data_dir, which one with -dev does not use.
func (a *Agent) DataDir() string { return filepath.Join(a.Dir, "data") }

// WriteFile puts a file in Dir, and returns its path.
func (a *Agent) WriteFile(name, content string) string {
	a.t.Helper()
	path := filepath.Join(a.Dir, name)
	must.NoError(a.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.NoError(a.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Start starts the agent, or starts it again, and waits until it is ready.
func (a *Agent) Start() {
	a.t.Helper()
	a.Launch()
	a.WaitReady()
}

// Launch starts the agent and does not wait.
func (a *Agent) Launch() {
	a.t.Helper()
	args := []string{"agent", "-config", a.WriteFile("harness.hcl", a.config())}
	if a.Config != "" {
		args = append(args, "-config", a.WriteFile("test.hcl", a.Config))
	}
	if a.dev() {
		args = append(args, "-dev")
	}
	if a.ConfigDir != "" {
		args = []string{"agent", "-config", a.ConfigDir}
	}
	path := a.Binary
	if path == "" && a.Client && !a.Server {
		path = binary(a.t, "CLIENT")
	} else if path == "" {
		path = binary(a.t, "SERVER")
	}
	a.process = a.spawn(path, args, "", a.logPath(), a.logPath())
}

// WaitReady waits until the agent sees a leader, and its client, if it has one, is ready for tasks.
func (a *Agent) WaitReady() {
	a.t.Helper()
	Eventually(a.t, a.Name+" is ready", func() error {
		if a.process.Exited() {
			a.t.Fatalf("%s exited with %d", a.Name, a.Wait())
		}
		leader, err := a.API.Status().Leader()
		if err != nil || leader == "" {
			return fmt.Errorf("no leader: %w", err)
		}
		if a.Server && !a.Client {
			return nil
		}
		node, err := a.Node()
		if err == nil && (node.Status != api.NodeStatusReady || len(node.Drivers) == 0) {
			return fmt.Errorf("its node is %s, with the drivers %v", node.Status, node.Drivers)
		}
		return err
	})
}

// Node returns the agent's node, as the servers see it.
func (a *Agent) Node() (*api.NodeListStub, error) {
	nodes, _, err := a.API.Nodes().List(&api.QueryOptions{Filter: fmt.Sprintf("Name == %q", a.Name)})
	if err != nil {
		return nil, err
	}
	if len(nodes) != 1 {
		return nil, fmt.Errorf("%d nodes are named %s", len(nodes), a.Name)
	}
	return nodes[0], nil
}

// Signal sends the agent a signal.
func (a *Agent) Signal(signal syscall.Signal) { a.process.Signal(signal) }

// Wait waits for the agent to exit, and returns its exit code.
func (a *Agent) Wait() int { return a.process.Wait() }

// Kill ends the agent with SIGKILL. Its tasks live on.
func (a *Agent) Kill() {
	a.Signal(syscall.SIGKILL)
	a.Wait()
}

// Stop ends the agent with SIGINT, and returns its exit code.
func (a *Agent) Stop() int {
	a.Signal(syscall.SIGINT)
	return a.Wait()
}

// Pause freezes the agent until Resume, and waits for that.
func (a *Agent) Pause() {
	a.t.Helper()
	a.Signal(syscall.SIGSTOP)
	Eventually(a.t, a.Name+" is frozen", func() error {
		status, err := (&process.Process{Pid: int32(a.process.cmd.Process.Pid)}).Status()
		if err == nil && !slices.Contains(status, process.Stop) {
			return fmt.Errorf("it is in the state %v", status)
		}
		return err
	})
}

// Resume undoes Pause.
func (a *Agent) Resume() { a.Signal(syscall.SIGCONT) }

// Log returns the output of all the agent's runs.
func (a *Agent) Log() string { return readText(a.logPath()) }

func (a *Agent) logPath() string { return filepath.Join(a.Dir, "agent.log") }

func (a *Agent) dev() bool { return !a.Server && !a.Client }
