// Package exec is the exec driver: it runs a command in a sandbox, whose root
// package chroot has laid, under the client's supervisor.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/native"
	"github.com/drover-sched/drover/client/sandbox"
	"github.com/drover-sched/drover/client/supervisor"
)

// Name is what jobs and plugin blocks call the driver.
const Name = "exec"

const defaultUser = "nobody"

// Config is the config block of the agent's plugin "exec".
type Config struct {
	Disabled    bool
	NoPivotRoot bool
	// DefaultPIDMode and DefaultIPCMode are "private", which empty means too, or "host".
	DefaultPIDMode, DefaultIPCMode string
	// AllowCaps are the capabilities that tasks may have. Nil means those that they have by default.
	AllowCaps []string
	// DeniedHostUIDs and DeniedHostGIDs are lists of numbers and ranges, "0,10-20".
	DeniedHostUIDs, DeniedHostGIDs string
}

// Task is the config block of a task.
type Task struct {
	Command string   `config:"command"`
	Args    []string `config:"args"`
	WorkDir string   `config:"work_dir"`
	PIDMode string   `config:"pid_mode"`
	IPCMode string   `config:"ipc_mode"`
	CapAdd  []string `config:"cap_add"`
	CapDrop []string `config:"cap_drop"`
}

// CheckKeys is a driver.KeyCheck.
func CheckKeys(block map[string]any) error {
	_, err := driver.DecodeConfig[Task](block)
	return err
}

// Driver implements driver.Driver.
type Driver struct {
	native.Runs
	name     string
	decode   func(block map[string]any) (Task, error)
	policy   policy
	denied   native.DeniedIDs
	unusable error
}

// New returns the driver. The caller still owns sup, and closes it. A driver
// that is disabled, or that the host does not support, starts nothing, but
// still looks after the tasks that it once started.
func New(config Config, sup *supervisor.Client) (*Driver, error) {
	return NewLayer(Name, driver.DecodeConfig[Task], config, sup)
}

// NewLayer is New for a driver that differs only in its name, and in how its tasks name their commands.
func NewLayer(name string, decode func(block map[string]any) (Task, error), config Config, sup *supervisor.Client) (*Driver, error) {
	policy, policyErr := newPolicy(config)
	denied, deniedErr := native.ParseDeniedIDs(config.DeniedHostUIDs, config.DeniedHostGIDs)
	if err := errors.Join(policyErr, deniedErr); err != nil {
		return nil, fmt.Errorf("plugin %q: %w", name, err)
	}
	d := &Driver{name: name, decode: decode, policy: policy, denied: denied, unusable: errors.New("disabled")}
	d.Runs = native.Runs{Client: sup, Describe: d.process}
	if !config.Disabled {
		if d.unusable = Supported(); d.unusable == nil {
			sup.Warm()
		}
	}
	return d, nil
}

// Supported says why this process cannot isolate tasks, if it cannot.
func Supported() error {
	if err := sandbox.Supported(); err != nil {
		return err
	}
	return supervisor.CanLimit()
}

// Traits implements driver.Driver.
func (d *Driver) Traits() driver.Traits {
	return driver.Traits{Name: d.name, KillSignal: syscall.SIGINT, Root: driver.TaskRoot}
}

// Fingerprint implements driver.Driver.
func (d *Driver) Fingerprint(context.Context) driver.Fingerprint {
	if d.unusable != nil {
		return driver.Fingerprint{Description: d.unusable.Error()}
	}
	return driver.Fingerprint{
		Detected: true, Healthy: true, Description: "Healthy",
		Attributes: map[string]string{"driver." + d.name: "true"},
	}
}

func (d *Driver) process(spec driver.Spec, command []string) (supervisor.Process, error) {
	if d.unusable != nil {
		return supervisor.Process{}, fmt.Errorf("%s cannot be used: %w", d.name, d.unusable)
	}
	task, err := d.decode(spec.Config)
	if err != nil {
		return supervisor.Process{}, err
	}
	box, err := d.policy.sandbox(task)
	if err != nil {
		return supervisor.Process{}, err
	}
	box.Root, box.Mounts = spec.Dir.Path(), spec.Mounts
	account, err := d.denied.Resolve(cmp.Or(spec.User, defaultUser))
	if err != nil {
		return supervisor.Process{}, err
	}
	if command == nil {
		command = append([]string{task.Command}, task.Args...)
	}
	return supervisor.Process{
		Args: command, Env: account.Environ(spec, nil), WorkDir: cmp.Or(task.WorkDir, "/"), User: account.User, Sandbox: &box,
	}, nil
}
