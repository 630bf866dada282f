package stats

import (
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"golang.org/x/sys/unix"
)

func readCores() (cores []coreTimes, err error) {
	all, err := cpu.Times(true)
	for _, t := range all {
		cores = append(cores, coreTimes{name: t.CPU, user: t.User, system: t.System, idle: t.Idle, total: t.User + t.Nice + t.System + t.Idle})
	}
	return cores, err
}

func uptime() time.Duration {
	boot, err := unix.SysctlTimeval("kern.boottime")
	if err != nil {
		return 0
	}
	return time.Since(time.Unix(boot.Unix()))
}
