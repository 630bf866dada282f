package docker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/drover-sched/drover/client/driver"
)

const hostsPath = "/etc/hosts"

func (p *planner) planMounts() error {
	task, dir := p.task, p.spec.Dir
	p.host.ReadonlyRootfs, p.host.StorageOpt, p.host.VolumeDriver = task.ReadonlyRootfs, task.StorageOpt, task.VolumeDriver
	var faults []error
	for _, volume := range task.Volumes {
		faults = append(faults, p.addVolume(volume))
	}
	for _, m := range slices.Concat(task.Mount, task.Mounts) {
		faults = append(faults, p.addMount(m))
	}
	for _, device := range task.Devices {
		faults = append(faults, p.addDevice(device))
	}
	p.host.Tmpfs = map[string]string{}
	for _, entry := range task.Tmpfs {
		target, options, _ := strings.Cut(entry, ":")
		p.host.Tmpfs[target] = options
	}
	for _, own := range [][2]string{{dir.Alloc.Shared(), driver.SharedPath}, {dir.Local(), driver.LocalPath}, {dir.Secrets(), driver.SecretsPath}} {
		source, err := p.hostPath(own[0]) // an earlier run may have left a link there
		faults = append(faults, err)
		p.addBind(driver.Mount{Source: source, Target: own[1], SELinuxLabel: p.agent.SELinuxLabel})
	}
	for _, m := range p.spec.Mounts {
		if isNetworkFile := m.Target == hostsPath || m.Target == "/etc/resolv.conf"; !isNetworkFile || !p.mounts(m.Target) {
			p.addBind(m)
		}
	}
	return errors.Join(faults...)
}

// mounts reports whether the plan has something at a path.
func (p *planner) mounts(target string) bool {
	return slices.ContainsFunc(p.host.Mounts, func(m mount.Mount) bool { return path.Clean(m.Target) == target }) ||
		slices.ContainsFunc(p.host.Binds, func(bind string) bool { return path.Clean(strings.Split(bind, ":")[1]) == target })
}

// addBind adds a mount that needs no consent.
func (p *planner) addBind(m driver.Mount) {
	var propagation mount.Propagation
	switch m.Propagation {
	case driver.HostToTask:
		propagation = mount.PropagationRSlave
	case driver.Bidirectional:
		propagation = mount.PropagationRShared
	case driver.Private:
	}
	if m.SELinuxLabel == "" {
		p.host.Mounts = append(p.host.Mounts, mount.Mount{
			Type: mount.TypeBind, Source: m.Source, Target: path.Join("/", m.Target), ReadOnly: m.ReadOnly,
			BindOptions: &mount.BindOptions{Propagation: propagation},
		})
		return
	}
	options := []string{m.SELinuxLabel, string(propagation)} // only this older form can relabel
	if m.ReadOnly {
		options = append(options, "ro")
	}
	p.host.Binds = append(p.host.Binds, bindText(m.Source, path.Join("/", m.Target), options...))
}

func bindText(source, target string, options ...string) string {
	options = slices.DeleteFunc(options, func(option string) bool { return option == "" })
	return strings.TrimSuffix(source+":"+target+":"+strings.Join(options, ","), ":")
}

// addVolume adds one written as "source:target" or "source:target:options".
func (p *planner) addVolume(volume string) (err error) {
	source, rest, _ := strings.Cut(volume, ":")
	target, options, _ := strings.Cut(rest, ":")
	switch {
	case source == "" || target == "":
		return badConfig(`volumes: %q is not "source:target" or "source:target:options"`, volume)
	case p.task.VolumeDriver != "" && !filepath.IsAbs(source):
		err = p.allowVolume(source)
	default:
		source, err = p.hostPath(source)
	}
	if err != nil {
		return err
	}
	if strings.Contains(source, ":") { // the engine would mount what precedes it
		return fmt.Errorf("volumes: the path %q has a colon: use a mount block", source)
	}
	p.host.Binds = append(p.host.Binds, bindText(source, target, options, p.agent.SELinuxLabel))
	return nil
}

func (p *planner) addMount(m taskMount) (err error) {
	to := mount.Mount{Type: mount.Type(cmp.Or(m.Type, "volume")), Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly}
	switch {
	case m.Target == "":
		return badConfig(`a mount needs a "target"`)
	case to.Type == mount.TypeBind:
		to.BindOptions = &mount.BindOptions{Propagation: mount.Propagation(m.BindOptions.Propagation)}
		to.Source, err = p.hostPath(m.Source)
	case to.Type == mount.TypeVolume:
		options := m.VolumeOptions
		to.VolumeOptions = &mount.VolumeOptions{
			NoCopy: options.NoCopy, Labels: options.Labels,
			DriverConfig: &mount.Driver{Name: options.DriverConfig.Name, Options: options.DriverConfig.Options},
		}
		err = p.allowVolume(m.Source)
	case to.Type == mount.TypeTmpfs:
		to.TmpfsOptions = &mount.TmpfsOptions{SizeBytes: int64(m.TmpfsOptions.Size), Mode: fs.FileMode(m.TmpfsOptions.Mode)}
	default:
		return badConfig(`a mount's type must be "bind", "volume" or "tmpfs", not %q`, m.Type)
	}
	p.host.Mounts = append(p.host.Mounts, to)
	return err
}

func (p *planner) addDevice(device taskDevice) error {
	if device.HostPath == "" {
		return badConfig(`a device needs a "host_path"`)
	}
	if strings.Trim(device.CgroupPermissions, "rwm") != "" {
		return badConfig("a device's cgroup_permissions are of r, w and m, not %q", device.CgroupPermissions)
	}
	p.host.Devices = append(p.host.Devices, container.DeviceMapping{
		PathOnHost: device.HostPath, PathInContainer: cmp.Or(device.ContainerPath, device.HostPath),
		CgroupPermissions: cmp.Or(device.CgroupPermissions, "rwm"),
	})
	return nil
}

// allowVolume asks consent for any of the engine's volumes, since their options can name any path of the host.
func (p *planner) allowVolume(name string) error {
	if !p.agent.AllowVolumes {
		return fmt.Errorf("volumes are not enabled; cannot mount volume: %q", name)
	}
	return nil
}

// hostPath returns the path that a source names. Without consent it must lie in the allocation's directory, links and all.
func (p *planner) hostPath(source string) (string, error) {
	full := source
	if !filepath.IsAbs(source) {
		full = filepath.Join(p.spec.Dir.Path(), source)
	}
	if p.agent.AllowVolumes {
		return full, nil
	}
	top, topErr := followLinks(string(p.spec.Dir.Alloc))
	full, err := followLinks(filepath.Clean(full))
	if err := cmp.Or(topErr, err); err != nil {
		return "", fmt.Errorf("cannot mount %q: %w", source, err)
	}
	if within, err := filepath.Rel(top, full); err != nil || !filepath.IsLocal(within) {
		return "", fmt.Errorf("volumes are not enabled; cannot mount host path: %q", source)
	}
	return full, nil
}

// followLinks resolves a path whose end need not exist yet.
func followLinks(full string) (string, error) {
	if _, err := os.Lstat(full); !errors.Is(err, fs.ErrNotExist) {
		return filepath.EvalSymlinks(full)
	}
	parent, err := followLinks(filepath.Dir(full))
	return filepath.Join(parent, filepath.Base(full)), err
}
