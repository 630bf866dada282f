package agent

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/exec"
	"github.com/drover-sched/drover/client/driver/java"
	"github.com/drover-sched/drover/client/driver/rawexec"
	"github.com/drover-sched/drover/client/supervisor"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
)

// startNativeDrivers returns the drivers that share the supervisor. Those that
// are switched off are among them, as they may still have tasks.
func (a *agent) startNativeDrivers(c *config.Config, node *model.Node, dirs dirs, logger hclog.Logger) ([]driver.Driver, error) {
	raw, rawErr := c.RawExec()
	forExec, execErr := execConfig(c, exec.Name)
	forJava, javaErr := execConfig(c, java.Name)
	if err := errors.Join(rawErr, execErr, javaErr); err != nil {
		return nil, err
	}

	tasks := supervisor.NewClient(filepath.Join(dirs.client, "supervisor"), logger.Named("supervisor"))
	tasks.Placement = supervisor.Placement{Parent: c.Client.CgroupParent, Cores: node.NodeResources.Cpu.ReservableCpuCores}
	a.onStop(func() error {
		tasks.Close()
		return nil
	})
	rawDriver, rawErr := rawexec.New(rawexec.Config{
		Enabled: *raw.Enabled && driverAllowed(c, rawexec.Name), DeniedEnvvars: raw.DeniedEnvvars,
		DeniedHostUIDs: raw.DeniedHostUIDs, DeniedHostGIDs: raw.DeniedHostGIDs,
	}, tasks)
	execDriver, execErr := exec.New(forExec, tasks)
	javaDriver, javaErr := java.New(forJava, tasks)
	return []driver.Driver{rawDriver, execDriver, javaDriver}, errors.Join(rawErr, execErr, javaErr)
}

func execConfig(c *config.Config, name string) (exec.Config, error) {
	from, err := c.Exec(name)
	to := exec.Config{
		Disabled: !driverAllowed(c, name), NoPivotRoot: from.NoPivotRoot,
		DefaultPIDMode: from.DefaultPIDMode, DefaultIPCMode: from.DefaultIPCMode,
		DeniedHostUIDs: from.DeniedHostUIDs, DeniedHostGIDs: from.DeniedHostGIDs,
	}
	if from.AllowCaps != nil { // an empty list allows none
		to.AllowCaps = append([]string{}, *from.AllowCaps...)
	}
	return to, err
}

// driverAllowed applies the client options that list drivers.
func driverAllowed(c *config.Config, name string) bool {
	allowed := listOption(c, "driver.allowlist", "driver.whitelist")
	return (allowed == nil || slices.Contains(allowed, name)) && !slices.Contains(listOption(c, "driver.denylist", "driver.blacklist"), name)
}
