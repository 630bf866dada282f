package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/testhost"
)

// ConsulToken may do anything in a Consul that has ACLs and names it as its master token.
const ConsulToken = "3f0c1a52-6d0e-4b7a-9c55-0a1b2c3d4e5f"

// Consul is a Consul agent on loopback that keeps no state.
type Consul struct {
	Addr string
	API  *consul.Client

	t       testing.TB
	args    []string
	log     string
	process *exec.Cmd
}

// StartConsul starts the program that CONSUL_BIN names, with more configuration in HCL, and waits until it has a leader.
func StartConsul(t testing.TB, config ...string) *Consul {
	t.Helper()
	c := NewConsul(t, config...)
	c.Start()
	return c
}

// NewConsul prepares a Consul without starting it.
func NewConsul(t testing.TB, config ...string) *Consul {
	t.Helper()
	program, ports := testhost.Named(t, "CONSUL_BIN"), reservePorts(t)
	c := &Consul{Addr: loopback(ports.port(1)), t: t, log: filepath.Join(t.TempDir(), "consul.log"), args: []string{
		program, "agent", "-dev", "-bind=127.0.0.1", "-client=127.0.0.1", "-log-level=warn", "-hcl=disable_update_check=true",
		fmt.Sprintf("-hcl=ports { http=%d server=%d serf_lan=%d serf_wan=-1 dns=-1 grpc=-1 }", ports.port(1), ports.port(2), ports.port(3)),
	}}
	for _, text := range config {
		c.args = append(c.args, "-hcl="+text)
	}
	var err error
	c.API, err = consul.NewClient(&consul.Config{Address: "http://" + c.Addr, Token: ConsulToken})
	must.NoError(t, err)
	t.Cleanup(func() {
		if c.Kill(); t.Failed() {
			t.Log("Consul's log:\n" + readText(c.log))
		}
	})
	return c
}

// Start starts it empty.
func (c *Consul) Start() {
	c.t.Helper()
	log, err := os.Create(c.log)
	must.NoError(c.t, err)
	defer log.Close()
	process := exec.CommandContext(c.t.Context(), c.args[0], c.args[1:]...)
	process.Stdout, process.Stderr = log, log
	forking.RLock()
	err = process.Start()
	forking.RUnlock()
	must.NoError(c.t, err)
	c.process = process
	c.Put("started", "yes")
}

// Kill ends it, if it runs.
func (c *Consul) Kill() {
	if c.process != nil {
		_, _ = c.process.Process.Kill(), c.process.Wait() // the test's end may have come first
		c.process = nil
	}
}

// Config returns the settings that have an agent find this Consul.
func (c *Consul) Config() string {
	return fmt.Sprintf(`
consul { address = %q }
client { options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,vault" } }
`, c.Addr)
}

// Put sets a key.
func (c *Consul) Put(key, value string) {
	c.t.Helper()
	Eventually(c.t, "Consul takes the key "+key, func() error {
		_, err := c.API.KV().Put(&consul.KVPair{Key: key, Value: []byte(value)}, nil)
		return err
	})
}

// WaitForService waits until a service has just count instances, each with this status of its checks, and returns them.
func (c *Consul) WaitForService(name, status string, count int) (instances []*consul.ServiceEntry) {
	c.t.Helper()
	Eventually(c.t, fmt.Sprintf("Consul has %d of %s, %s", count, name, status), func() (err error) {
		if instances, _, err = c.API.Health().Service(name, "", false, nil); err != nil {
			return err
		}
		for _, instance := range instances {
			for _, check := range instance.Checks {
				if check.ServiceID != "" && check.Status != status {
					return fmt.Errorf("check %q is %s: %s", check.Name, check.Status, check.Output)
				}
			}
		}
		if len(instances) != count {
			return fmt.Errorf("it has %d", len(instances))
		}
		return nil
	})
	return instances
}

// AnyConsul lifts, from the group or task that has it, the servers' demand for Consul 1.8.
func AnyConsul() *api.Constraint {
	return api.NewConstraint("${attr.consul.version}", "semver", ">= 1.7.0")
}
