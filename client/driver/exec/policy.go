package exec

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/sandbox"
)

// defaultCapabilities are Nomad's.
var defaultCapabilities = []string{
	"audit_write", "chown", "dac_override", "fowner", "fsetid", "kill", "mknod",
	"net_bind_service", "setfcap", "setgid", "setpcap", "setuid", "sys_chroot",
}

// policy is what the agent's configuration says of sandboxes.
type policy struct {
	usual   sandbox.Spec // of a task that asks for nothing
	allowed sandbox.Capabilities
}

func newPolicy(config Config) (policy, error) {
	if config.AllowCaps == nil {
		config.AllowCaps = defaultCapabilities
	}
	usual, usualErr := sandbox.ParseCapabilities(defaultCapabilities)
	allowed, allowedErr := capabilities("allow_caps", config.AllowCaps)
	hostPIDs, pidErr := sharesHost("default_pid_mode", config.DefaultPIDMode, false)
	hostIPC, ipcErr := sharesHost("default_ipc_mode", config.DefaultIPCMode, false)
	return policy{
		usual:   sandbox.Spec{NoPivot: config.NoPivotRoot, HostPIDs: hostPIDs, HostIPC: hostIPC, Capabilities: usual & allowed},
		allowed: allowed,
	}, errors.Join(usualErr, allowedErr, pidErr, ipcErr)
}

// sandbox checks a task's config block, and returns all of its sandbox but the files.
func (p policy) sandbox(task Task) (sandbox.Spec, error) {
	hostPIDs, pidErr := sharesHost("pid_mode", task.PIDMode, p.usual.HostPIDs)
	hostIPC, ipcErr := sharesHost("ipc_mode", task.IPCMode, p.usual.HostIPC)
	added, addErr := capabilities("cap_add", task.CapAdd)
	dropped, dropErr := capabilities("cap_drop", task.CapDrop)
	faults := []error{pidErr, ipcErr, addErr, dropErr}
	if task.Command == "" {
		faults = append(faults, errors.New(`the argument "command" is required`))
	}
	if task.WorkDir != "" && !filepath.IsAbs(task.WorkDir) {
		faults = append(faults, fmt.Errorf("work_dir must be an absolute path, not %q", task.WorkDir))
	}
	if err := errors.Join(faults...); err != nil {
		return sandbox.Spec{}, &driver.ConfigError{Err: err}
	}
	if refused := added &^ p.allowed; refused != 0 {
		return sandbox.Spec{}, fmt.Errorf("driver does not allow the following capabilities: %v", refused)
	}
	return sandbox.Spec{
		NoPivot: p.usual.NoPivot, HostPIDs: hostPIDs, HostIPC: hostIPC, Capabilities: p.usual.Capabilities&^dropped | added,
	}, nil
}

func sharesHost(key, mode string, usually bool) (bool, error) {
	switch mode {
	case "":
		return usually, nil
	case "private", "host":
		return mode == "host", nil
	default:
		return false, fmt.Errorf(`%s must be "private" or "host", not %q`, key, mode)
	}
}

func capabilities(key string, names []string) (sandbox.Capabilities, error) {
	set, err := sandbox.ParseCapabilities(names)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", key, err)
	}
	return set, nil
}
