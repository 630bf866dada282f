package agent

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/hashicorp/go-hclog"
)

// limitMemory tells the Go runtime, unless GOMEMLIMIT has, what the machine and the agent's cgroup can give it.
// A server collects more often as it nears that, and refuses new work before it gets there.
func limitMemory(logger hclog.Logger) {
	_, err := memlimit.Set(memlimit.WithProvider(func() (uint64, error) {
		machine, err := memlimit.FromSystem()
		if cgroup, noLimit := memlimit.FromCgroup(); noLimit == nil && cgroup < machine {
			return cgroup, nil
		}
		return machine, err
	}))
	if err != nil {
		logger.Warn("cannot tell how much memory there is; set GOMEMLIMIT", "error", err)
	}
}
