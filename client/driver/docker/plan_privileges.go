package docker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/moby/api/types/container"
)

const allCaps = "all"

// engineCaps are those that a container has unless it is told otherwise.
func engineCaps() []string {
	return strings.Fields(`audit_write chown dac_override fowner fsetid kill mknod net_bind_service net_raw
		setfcap setgid setpcap setuid sys_chroot`)
}

func (p *planner) planPrivileges() (err error) {
	task, host := p.task, &p.host
	if task.Privileged && !p.agent.AllowPrivileged {
		return errors.New("privileged mode is disabled on this agent: its docker plugin needs allow_privileged")
	}
	if task.Runtime != "" && !slices.Contains(p.agent.AllowRuntimes, task.Runtime) {
		return fmt.Errorf("the runtime %q is not in the allow_runtimes of this agent's docker plugin", task.Runtime)
	}
	if host.CapAdd, host.CapDrop, err = capabilities(p.agent.AllowCaps, task.CapAdd, task.CapDrop); err != nil {
		return err
	}
	host.Privileged, host.Runtime, host.GroupAdd, host.Sysctls = task.Privileged, task.Runtime, task.GroupAdd, task.Sysctl
	host.IpcMode, host.PidMode = container.IpcMode(task.IPCMode), container.PidMode(task.PIDMode)
	host.UTSMode, host.UsernsMode = container.UTSMode(task.UTSMode), container.UsernsMode(task.UsernsMode)
	host.CgroupnsMode = container.CgroupnsMode(task.CgroupNS)
	for _, option := range task.SecurityOpt {
		if option, err = inlineProfile(option); err != nil {
			return err
		}
		host.SecurityOpt = append(host.SecurityOpt, option)
	}
	return nil
}

// capabilities returns what to add to the engine's set and to drop from it, so that nothing remains that is not allowed.
func capabilities(allowed, add, drop []string) (added, dropped []string, err error) {
	allowed, add, drop = capNames(allowed), capNames(add), capNames(drop)
	isAllowed := func(name string) bool { return slices.Contains(allowed, name) || slices.Contains(allowed, allCaps) }
	if refused := slices.DeleteFunc(slices.Clone(add), isAllowed); len(refused) > 0 {
		return nil, nil, fmt.Errorf("driver does not allow the following capabilities: %s", strings.Join(refused, ", "))
	}
	if slices.Contains(drop, allCaps) {
		return add, []string{allCaps}, nil
	}
	return add, capNames(append(drop, slices.DeleteFunc(engineCaps(), isAllowed)...)), nil
}

// capNames spells capabilities one way, and sorts them.
func capNames(written []string) (names []string) {
	for _, name := range written {
		names = append(names, strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "cap_"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// inlineProfile replaces the path of a seccomp profile with its text, which is what the engine takes.
func inlineProfile(option string) (string, error) {
	path, ok := strings.CutPrefix(option, "seccomp=")
	if !ok {
		path, ok = strings.CutPrefix(option, "seccomp:")
	}
	if !ok || path == "unconfined" || path == "builtin" {
		return option, nil
	}
	text, err := readSmallFile(path)
	if err != nil {
		return "", fmt.Errorf("security_opt: %w", err)
	}
	var profile bytes.Buffer
	if json.Compact(&profile, text) != nil { // its error would quote the file
		return "", fmt.Errorf("security_opt: the seccomp profile %q is not JSON", path)
	}
	return "seccomp=" + profile.String(), nil
}

// readSmallFile returns a plain file's text, without a byte order mark.
func readSmallFile(path string) ([]byte, error) {
	const maxBytes = 1 << 20
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil, fmt.Errorf("%q is not a plain file of at most 1 MiB", path)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxBytes))
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}
