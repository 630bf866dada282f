package alloc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var checksCommand = cmd.Command{
	Name:     "alloc checks",
	Synopsis: "Show the latest results of an allocation's checks",
	Usage:    "<allocation>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c checkResults
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type checkResults struct {
	cmd.Detail
	format cmd.Format
}

func (c *checkResults) run(ctx context.Context, env *cmd.Env, args []string) error {
	alloc, err := find.Alloc(ctx, env, args[0])
	if err != nil {
		return err
	}
	results, err := env.Client.Allocations().Checks(alloc.ID, cmd.Query(ctx, alloc.Namespace))
	if err != nil {
		return fmt.Errorf("Error querying allocation checks: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, results)
	}
	env.Printf("Status of %d Nomad Service Checks\n", len(results))
	for _, r := range slices.SortedFunc(maps.Values(results), byServiceAndName) {
		var p cmd.Pairs
		p.Add("ID", r.ID)
		p.Add("Name", r.Check)
		p.Add("Group", r.Group)
		p.Add("Task", cmp.Or(r.Task, "(group)"))
		p.Add("Service", r.Service)
		p.Add("Status", r.Status)
		p.AddIf(r.StatusCode != 0, "StatusCode", r.StatusCode)
		p.Add("Mode", r.Mode)
		p.Add("Timestamp", time.Unix(r.Timestamp, 0).Format(time.RFC3339))
		p.Add("Output", r.Output)
		env.Printf("%s\n", p.Joined("  =  "))
	}
	return nil
}

func byServiceAndName(a, b api.AllocCheckStatus) int {
	return cmp.Or(strings.Compare(a.Service, b.Service), strings.Compare(a.Check, b.Check), strings.Compare(a.ID, b.ID))
}
