package stats

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// readCores does without gopsutil's cpu package, whose initialiser would read this file in every run of the CLI.
func readCores() ([]coreTimes, error) {
	stat, err := os.ReadFile("/proc/stat")
	return parseCores(string(stat)), err
}

func parseCores(stat string) (cores []coreTimes) {
	for line := range strings.Lines(stat) {
		if !strings.HasPrefix(line, "cpu") || strings.HasPrefix(line, "cpu ") {
			continue
		}
		var t coreTimes
		var nice, irq, softIRQ, stolen float64
		if _, err := fmt.Sscan(line, &t.name, &t.user, &nice, &t.system, &t.idle, &t.waiting, &irq, &softIRQ, &stolen); err == nil {
			t.total = t.user + nice + t.system + t.idle + t.waiting + irq + softIRQ + stolen
			cores = append(cores, t)
		}
	}
	return cores
}

func uptime() time.Duration {
	var since unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &since) // every kernel that runs Go has this clock
	return time.Duration(since.Nano())
}
