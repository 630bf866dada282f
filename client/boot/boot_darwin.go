package boot

import "golang.org/x/sys/unix"

// ID differs after each start of the host.
func ID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }
