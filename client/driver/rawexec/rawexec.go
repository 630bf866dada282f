// Package rawexec is the raw_exec driver: it runs a command on the host, with
// limits but no isolation, under the client's supervisor.
package rawexec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/native"
	"github.com/drover-sched/drover/client/supervisor"
)

// Name is what jobs and plugin blocks call the driver.
const Name = "raw_exec"

// Config is the config block of the agent's plugin "raw_exec".
type Config struct {
	Enabled bool `config:"enabled"`
	// DeniedHostUIDs and DeniedHostGIDs are lists of numbers and ranges, "0,10-20".
	DeniedHostUIDs string `config:"denied_host_uids"`
	DeniedHostGIDs string `config:"denied_host_gids"`
	// DeniedEnvvars are names, or patterns with *, that no task gets.
	DeniedEnvvars []string `config:"denied_envvars"`
}

// taskConfig is the config block of a task.
type taskConfig struct {
	Command       string   `config:"command"`
	Args          []string `config:"args"`
	WorkDir       string   `config:"work_dir"`
	OOMScoreAdj   int      `config:"oom_score_adj"`
	DeniedEnvvars []string `config:"denied_envvars"`
}

// unsupportedKeys are valid in a task's config block in Nomad.
var unsupportedKeys = []string{"cgroup_v1_override", "cgroup_v2_override"}

// Driver implements driver.Driver. All but starting is the supervisor's work.
type Driver struct {
	native.Runs
	config Config
	denied native.DeniedIDs
}

// New returns the driver; driver.DecodeConfig gives its Config. The caller
// still owns sup, and closes it. A disabled driver starts nothing, but still
// looks after the tasks that it started while it was enabled.
func New(config Config, sup *supervisor.Client) (*Driver, error) {
	denied, err := native.ParseDeniedIDs(config.DeniedHostUIDs, config.DeniedHostGIDs)
	if err != nil {
		return nil, err
	}
	if config.Enabled {
		sup.Warm()
	}
	d := &Driver{config: config, denied: denied}
	d.Runs = native.Runs{Client: sup, Describe: d.process}
	return d, nil
}

// Traits implements driver.Driver.
func (d *Driver) Traits() driver.Traits {
	return driver.Traits{Name: Name, KillSignal: syscall.SIGINT}
}

// Fingerprint implements driver.Driver.
func (d *Driver) Fingerprint(context.Context) driver.Fingerprint {
	if !d.config.Enabled {
		return driver.Fingerprint{Description: "disabled"}
	}
	return driver.Fingerprint{
		Detected: true, Healthy: true, Description: "Healthy",
		Attributes: map[string]string{"driver." + Name: "true"},
	}
}

// process describes the task's main process, or else the command given.
func (d *Driver) process(spec driver.Spec, command []string) (supervisor.Process, error) {
	if !d.config.Enabled {
		return supervisor.Process{}, errors.New("raw_exec is disabled")
	}
	task, err := decodeTask(spec.Config)
	if err != nil {
		return supervisor.Process{}, err
	}
	if command != nil {
		task.Command, task.Args = command[0], command[1:]
	}
	account, err := d.denied.Resolve(spec.User)
	if err != nil {
		return supervisor.Process{}, err
	}
	program, err := findCommand(task.Command, spec.Dir)
	if err != nil {
		return supervisor.Process{}, err
	}
	if task.WorkDir == "" {
		task.WorkDir = spec.Dir.Path()
	} else if _, err := os.Stat(task.WorkDir + "/."); err != nil {
		return supervisor.Process{}, fmt.Errorf("work_dir %q: %w", task.WorkDir, errors.Unwrap(err))
	}
	return supervisor.Process{
		Path:        program,
		Args:        append([]string{program}, task.Args...),
		Env:         account.Environ(spec, slices.Concat(d.config.DeniedEnvvars, task.DeniedEnvvars)),
		WorkDir:     task.WorkDir,
		User:        account.User,
		OOMScoreAdj: task.OOMScoreAdj,
	}, nil
}

// CheckKeys is a driver.KeyCheck.
func CheckKeys(block map[string]any) error {
	_, err := decodeKeys(block)
	return err
}

func decodeKeys(block map[string]any) (taskConfig, error) {
	for _, key := range unsupportedKeys {
		if _, set := block[key]; set {
			return taskConfig{}, &driver.ConfigError{Err: fmt.Errorf("Drover's raw_exec does not support %q", key)}
		}
	}
	return driver.DecodeConfig[taskConfig](block)
}

func decodeTask(block map[string]any) (taskConfig, error) {
	refuse := func(format string, args ...any) (taskConfig, error) {
		return taskConfig{}, &driver.ConfigError{Err: fmt.Errorf(format, args...)}
	}
	task, err := decodeKeys(block)
	switch {
	case err != nil:
		return task, err
	case task.Command == "":
		return refuse(`the argument "command" is required`)
	case task.WorkDir != "" && !filepath.IsAbs(task.WorkDir):
		return refuse("work_dir must be an absolute path, not %q", task.WorkDir)
	case task.OOMScoreAdj < 0 || task.OOMScoreAdj > 1000:
		return refuse("oom_score_adj must be from 0 to 1000, not %d", task.OOMScoreAdj)
	case task.OOMScoreAdj != 0 && runtime.GOOS != "linux":
		return refuse("oom_score_adj needs Linux")
	}
	return task, nil
}
