package fingerprint

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/internal/model"
)

// hostFiles reads /proc, /sys and /etc. A file that is missing reads as empty.
type hostFiles struct{ fs.FS }

func host() hostFiles { return hostFiles{os.DirFS("/")} }

func (h hostFiles) text(name string) string {
	data, _ := fs.ReadFile(h, name)
	return strings.TrimSpace(string(data))
}

func (h hostFiles) number(name string) uint64 {
	n, _ := strconv.ParseUint(h.text(name), 10, 64)
	return n
}

// value finds the first line of the form key, separator, value.
func value(text, key, separator string) string {
	for line := range strings.Lines(text) {
		if name, rest, _ := strings.Cut(line, separator); strings.TrimSpace(name) == key {
			return strings.Trim(rest, " \t\r\n\"'")
		}
	}
	return ""
}

func osAttributes() map[string]string {
	attributes := host().distribution()
	var stat unix.Statfs_t
	if unix.Statfs("/sys/fs/cgroup", &stat) == nil {
		switch stat.Type {
		case unix.CGROUP2_SUPER_MAGIC:
			attributes["os.cgroups.version"] = "2"
		case unix.TMPFS_MAGIC:
			attributes["os.cgroups.version"] = "1"
		}
	}
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		attributes["kernel.landlock"] = fmt.Sprintf("v%d", abi)
	}
	return attributes
}

func (h hostFiles) distribution() map[string]string {
	release := cmp.Or(h.text("etc/os-release"), h.text("usr/lib/os-release"))
	name, version := value(release, "ID", "="), value(release, "VERSION_ID", "=")
	switch name { // the spellings that constraints written for Nomad expect
	case "debian":
		version = cmp.Or(h.text("etc/debian_version"), version)
	case "rhel":
		name = "redhat"
	case "amzn":
		name = "amazon"
	case "ol":
		name = "oracle"
	}
	return map[string]string{"os.name": name, "os.version": version}
}

func detectProcessors() processors { return host().processors() }

func (h hostFiles) processors() processors {
	const system, kHzPerMHz = "sys/devices/system/", 1000
	info := h.text("proc/cpuinfo")
	currentMHz, _ := strconv.ParseFloat(value(info, "cpu MHz", ":"), 64)
	online := h.text(system + "cpu/online")
	ids, _ := model.ParseRanges(online)
	if len(ids) == 0 {
		online = allCores()
		ids, _ = model.ParseRanges(online)
	}

	found := processors{model: value(info, "model name", ":"), numa: map[uint8]string{}}
	nodeOf := map[uint16]uint8{}
	nodes, _ := model.ParseRanges(h.text(system + "node/online"))
	for _, node := range nodes {
		list := h.text(fmt.Sprintf("%snode/node%d/cpulist", system, node))
		found.numa[uint8(node)] = list
		members, _ := model.ParseRanges(list)
		for _, id := range members {
			nodeOf[id] = uint8(node)
		}
	}
	if len(nodes) == 0 {
		found.numa[0] = online
	}
	for _, id := range ids {
		dir := fmt.Sprintf("%scpu/cpu%d/", system, id)
		core := model.Core{
			ID: id, NodeID: nodeOf[id], Grade: true,
			SocketID:  uint8(h.number(dir + "topology/physical_package_id")),
			BaseSpeed: h.number(dir+"cpufreq/base_frequency") / kHzPerMHz,
			MaxSpeed:  h.number(dir+"cpufreq/cpuinfo_max_freq") / kHzPerMHz,
		}
		if core.MHz() == 0 {
			core.BaseSpeed = uint64(currentMHz)
		}
		found.cores = append(found.cores, core)
	}
	return found
}

func memoryBytes() (uint64, error) {
	kibibytes, err := strconv.ParseUint(strings.TrimSuffix(value(host().text("proc/meminfo"), "MemTotal", ":"), " kB"), 10, 64)
	return kibibytes << 10, err
}

// volumeOf returns the device and the size of the file system that holds dir.
func volumeOf(dir string) (device string, bytes uint64, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", 0, err
	}
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	return host().deviceOf(dir), stat.Blocks * uint64(stat.Frsize), err
}

// deviceOf names the source of the innermost and latest mount that holds dir.
func (h hostFiles) deviceOf(dir string) (device string) {
	longest := 0
	for line := range strings.Lines(h.text("proc/self/mounts")) {
		source, rest, _ := strings.Cut(line, " ")
		point, _, _ := strings.Cut(rest, " ")
		point = strings.TrimSuffix(strings.ReplaceAll(point, `\040`, " "), "/") + "/"
		if strings.HasPrefix(dir+"/", point) && len(point) >= longest {
			device, longest = source, len(point)
		}
	}
	return device
}

func linkMBits(name string) int { return int(host().number(path.Join("sys/class/net", name, "speed"))) }

func defaultRouteInterface() string { return host().defaultRouteInterface() }

func (h hostFiles) defaultRouteInterface() (name string) {
	const device, destination, metric, mask, anywhere = 0, 1, 6, 7, "00000000"
	best := math.MaxInt
	for line := range strings.Lines(h.text("proc/net/route")) {
		route := strings.Fields(line)
		if len(route) <= mask || route[destination] != anywhere || route[mask] != anywhere || route[device] == "*" {
			continue
		}
		if cost, _ := strconv.Atoi(route[metric]); cost < best {
			name, best = route[device], cost
		}
	}
	return name
}
