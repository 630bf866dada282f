package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/docker"
	"github.com/drover-sched/drover/client/driver/exec"
	"github.com/drover-sched/drover/client/driver/java"
	"github.com/drover-sched/drover/client/driver/rawexec"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/command/migrate/check"
	"github.com/drover-sched/drover/internal/model"
)

// abilities has `operator migrate check` judge by the code that an agent would run.
func abilities() check.Drover {
	return check.Drover{ReadConfig: judgeConfig, Drivers: check.Drivers{
		docker.Name: configFaults(docker.CheckKeys), exec.Name: configFaults(exec.CheckKeys),
		java.Name: configFaults(java.CheckKeys), rawexec.Name: configFaults(rawexec.CheckKeys),
	}}
}

func configFaults(checkKeys driver.KeyCheck) func(model.FreeForm) []string {
	return func(block model.FreeForm) (faults []string) {
		resolved, withExpressions := taskenv.Rehearse(block)
		for _, key := range withExpressions {
			faults = append(faults, fmt.Sprintf("%q has an expression in ${…}, where Drover resolves only names", key))
		}
		return append(faults, errorLines(errors.Unwrap(checkKeys(resolved)))...)
	}
}

func judgeConfig(paths []string) (check.AgentConfig, error) {
	c, err := (&config.Source{Paths: paths}).Load()
	if err != nil {
		return check.AgentConfig{}, err
	}
	if len(c.Files) == 0 {
		return check.AgentConfig{}, errors.New("it has no .hcl or .json file")
	}
	judged := check.AgentConfig{Invalid: errorLines(c.Validate()), Server: c.Server.Enabled, Revives: *c.Server.ReviveOnResubmit}
	if !c.Server.Enabled && !c.Client.Enabled { // an option gives the role, which could be either
		c.Server.Enabled, c.Client.Enabled = true, true
	}
	judged.Ignored, err = c.Unsupported()
	if c.Client.Enabled {
		_, dockerErr := c.Docker()
		_, rawErr := c.RawExec()
		_, execErr := c.Exec(exec.Name)
		_, javaErr := c.Exec(java.Name)
		err = errors.Join(err, dockerErr, rawErr, execErr, javaErr)
	}
	judged.Refused = errorLines(err)
	judged.Invalid = slices.DeleteFunc(judged.Invalid, func(line string) bool { return slices.Contains(judged.Refused, line) })
	return judged, nil
}

func errorLines(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
}
