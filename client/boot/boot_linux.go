// Package boot tells one start of the host from another.
package boot

import (
	"os"
	"strings"
)

// ID differs after each start of the host.
func ID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}
