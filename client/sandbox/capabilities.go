package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// Capabilities is a set of Linux capabilities, a bit for each by its number.
type Capabilities uint64

// AllCapabilities is what the name "all" means.
const AllCapabilities = Capabilities(1<<len(capabilityNames) - 1)

// capabilityNames are in the order of their numbers.
var capabilityNames = [...]string{
	"chown", "dac_override", "dac_read_search", "fowner", "fsetid", "kill", "setgid", "setuid", "setpcap", "linux_immutable",
	"net_bind_service", "net_broadcast", "net_admin", "net_raw", "ipc_lock", "ipc_owner", "sys_module", "sys_rawio", "sys_chroot", "sys_ptrace",
	"sys_pacct", "sys_admin", "sys_boot", "sys_nice", "sys_resource", "sys_time", "sys_tty_config", "mknod", "lease", "audit_write",
	"audit_control", "setfcap", "mac_override", "mac_admin", "syslog", "wake_alarm", "block_suspend", "audit_read", "perfmon", "bpf",
	"checkpoint_restore",
}

// ParseCapabilities reads names such as "net_raw", "CAP_NET_RAW" and "all".
func ParseCapabilities(names []string) (Capabilities, error) {
	var set Capabilities
	for _, name := range names {
		plain := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "cap_")
		if number := slices.Index(capabilityNames[:], plain); number >= 0 {
			set |= 1 << number
		} else if plain == "all" {
			set |= AllCapabilities
		} else {
			return 0, fmt.Errorf("no capability is named %q", name)
		}
	}
	return set, nil
}

func (c Capabilities) has(number int) bool { return c&(1<<number) != 0 }

// String lists the names.
func (c Capabilities) String() string {
	var names []string
	for number, name := range capabilityNames {
		if c.has(number) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
