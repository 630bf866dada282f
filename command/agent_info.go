package command

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-sched/drover/command/cmd"
)

var agentInfoCommand = cmd.Command{
	Name:     "agent-info",
	Synopsis: "Show figures about an agent",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var format cmd.Format
		f.Format(&format)
		return func(_ context.Context, env *cmd.Env, _ []string) error {
			self, err := env.Client.Agent().Self()
			if err != nil {
				return fmt.Errorf("Error querying agent info: %w", err)
			}
			if format.Wanted() {
				return env.Data(format, self)
			}
			for _, section := range slices.Sorted(maps.Keys(self.Stats)) {
				env.Printf("%s", section)
				for _, name := range slices.Sorted(maps.Keys(self.Stats[section])) {
					env.Printf("  %s = %s", name, self.Stats[section][name])
				}
			}
			return nil
		}
	},
}
