package operator

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var metricsCommand = cmd.Command{
	Name:     "operator metrics",
	Synopsis: "Show an agent's metrics",
	Help:     "Each agent has its own. Those of jobs and scheduling are the leader's.",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var format cmd.Format
		f.Format(&format)
		pretty := f.Bool("pretty", false, "Indent the JSON.")
		encoding := f.String("format", "", "With `prometheus`, print the text that Prometheus reads.")
		return func(ctx context.Context, env *cmd.Env, _ []string) error {
			query := (&api.QueryOptions{Params: map[string]string{}}).WithContext(ctx)
			switch {
			case *encoding == "prometheus" && format.Wanted():
				return cmd.UsageError("-format=prometheus does not go with -json or -t")
			case *encoding != "" && *encoding != "json" && *encoding != "prometheus":
				return cmd.UsageError("-format must be json or prometheus")
			case format.Wanted():
				summary, _, err := env.Client.Operator().MetricsSummary(query)
				if err != nil {
					return fmt.Errorf("Error getting metrics: %w", err)
				}
				return env.Data(format, summary)
			case *pretty:
				query.Params["pretty"] = "1"
			}
			query.Params["format"] = *encoding
			text, err := env.Client.Operator().Metrics(query)
			if err != nil {
				return fmt.Errorf("Error getting metrics: %w", err)
			}
			return env.Document(strings.TrimSuffix(string(text), "\n") + "\n")
		}
	},
}
