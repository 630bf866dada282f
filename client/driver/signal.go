package driver

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// signalAliases are names that jobs may use and the system's table lacks.
var signalAliases = map[string]syscall.Signal{"SIGIOT": syscall.SIGIOT, "SIGNULL": 0}

// ParseSignal returns the signal with a name such as "SIGHUP", in either case.
func ParseSignal(name string) (syscall.Signal, error) {
	upper := strings.ToUpper(strings.TrimSpace(name))
	if sig, ok := signalAliases[upper]; ok {
		return sig, nil
	}
	if sig := unix.SignalNum(upper); sig != 0 {
		return sig, nil
	}
	return 0, fmt.Errorf("invalid signal %q", name)
}

// SignalNames lists, in order, the names that ParseSignal knows.
func SignalNames() []string {
	const firstRealtime = 32
	var names []string
	for name := range signalAliases {
		names = append(names, name)
	}
	for sig := range syscall.Signal(firstRealtime) {
		if name := unix.SignalName(sig); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
