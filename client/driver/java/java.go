// Package java is the java driver: exec, with the host's Java as the command.
package java

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/exec"
	"github.com/drover-sched/drover/client/supervisor"
)

// Name is what jobs and plugin blocks call the driver.
const Name = "java"

// taskConfig is the config block of a task.
type taskConfig struct {
	JarPath    string   `config:"jar_path"`
	Class      string   `config:"class"`
	ClassPath  string   `config:"class_path"`
	JVMOptions []string `config:"jvm_options"`
	Args       []string `config:"args"`
	WorkDir    string   `config:"work_dir"`
	PIDMode    string   `config:"pid_mode"`
	IPCMode    string   `config:"ipc_mode"`
	CapAdd     []string `config:"cap_add"`
	CapDrop    []string `config:"cap_drop"`
}

// Driver implements driver.Driver.
type Driver struct {
	*exec.Driver

	mu      sync.Mutex  // guards the two below
	asked   os.FileInfo // the program that last told its version
	version map[string]string
}

// New returns the driver, as exec.New does.
func New(config exec.Config, sup *supervisor.Client) (*Driver, error) {
	base, err := exec.NewLayer(Name, decode, config, sup)
	if err != nil {
		return nil, err
	}
	return &Driver{Driver: base}, nil
}

// Fingerprint implements driver.Driver.
func (d *Driver) Fingerprint(ctx context.Context) driver.Fingerprint {
	found := d.Driver.Fingerprint(ctx)
	if !found.Detected {
		return found
	}
	version, err := d.askVersion(ctx)
	if err != nil {
		return driver.Fingerprint{Description: err.Error()}
	}
	maps.Copy(found.Attributes, version)
	return found
}

// askVersion starts Java only if it has changed, as that is costly.
func (d *Driver) askVersion(ctx context.Context) (map[string]string, error) {
	program, err := findJava()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(program)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.asked == nil || !os.SameFile(info, d.asked) || !info.ModTime().Equal(d.asked.ModTime()) {
		text, err := osexec.CommandContext(ctx, program, "-version").CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%s -version: %w", program, err)
		}
		d.asked, d.version = info, parseVersion(string(text))
	}
	return d.version, nil
}

// parseVersion reads the three lines of java -version, which notices may precede.
func parseVersion(text string) map[string]string {
	_, rest, found := strings.Cut(text, ` version "`)
	lines := strings.Split(rest, "\n")
	if !found || len(lines) < 3 {
		return nil
	}
	number, _, _ := strings.Cut(lines[0], `"`)
	return map[string]string{
		"driver.java.version": number,
		"driver.java.runtime": strings.TrimSpace(lines[1]),
		"driver.java.vm":      strings.TrimSpace(lines[2]),
	}
}

// findJava returns the file itself, since the links that lead to it may be missing from a task's root.
func findJava() (string, error) {
	program, err := osexec.LookPath("java")
	if err != nil {
		return "", errors.New(`"java" is not on the agent's PATH`)
	}
	return filepath.EvalSymlinks(program)
}

// CheckKeys is a driver.KeyCheck.
func CheckKeys(block map[string]any) error {
	_, err := driver.DecodeConfig[taskConfig](block)
	return err
}

func decode(block map[string]any) (exec.Task, error) {
	task, err := driver.DecodeConfig[taskConfig](block)
	if err != nil {
		return exec.Task{}, err
	}
	if task.JarPath == "" && task.Class == "" {
		return exec.Task{}, &driver.ConfigError{Err: errors.New("jar_path or class must be specified")}
	}
	program, err := findJava()
	return exec.Task{
		Command: program, Args: task.arguments(), WorkDir: task.WorkDir,
		PIDMode: task.PIDMode, IPCMode: task.IPCMode, CapAdd: task.CapAdd, CapDrop: task.CapDrop,
	}, err
}

func (c taskConfig) arguments() []string {
	args := slices.Clone(c.JVMOptions)
	if c.ClassPath != "" {
		args = append(args, "-cp", c.ClassPath)
	}
	if c.JarPath != "" {
		args = append(args, "-jar", c.JarPath)
	}
	if c.Class != "" {
		args = append(args, c.Class)
	}
	return append(args, c.Args...)
}
