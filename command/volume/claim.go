package volume

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var claims = find.Kind[*api.TaskGroupHostVolumeClaim]{
	Noun: "claim", NotFound: "No claims with prefix or ID %q found", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.TaskGroupHostVolumeClaim, *api.QueryMeta, error) {
		return c.TaskGroupHostVolumeClaims().List(nil, q)
	},
	ID: func(c *api.TaskGroupHostVolumeClaim) string { return c.ID },
	Table: func(_ *cmd.Env, all []*api.TaskGroupHostVolumeClaim) cmd.Table {
		return claimTable(all, cmd.Detail{Verbose: true})
	},
}

func claimTable(all []*api.TaskGroupHostVolumeClaim, d cmd.Detail) cmd.Table {
	t := cmd.NewTable("ID", "Namespace", "Job ID", "Volume ID", "Volume Name")
	for _, c := range all {
		t.Add(d.ID(c.ID), c.Namespace, c.JobID, d.ID(c.VolumeID), c.VolumeName)
	}
	return t
}

var claimListCommand = cmd.Command{
	Name:     "volume claim list",
	Synopsis: "List the claims on sticky volumes",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var req api.TaskGroupHostVolumeClaimsListRequest
		var detail cmd.Detail
		var format cmd.Format
		f.StringVar(&req.JobID, "job", "", "Only the claims of the job with this `id`.")
		f.StringVar(&req.TaskGroup, "group", "", "Only the claims of groups with this `name`.")
		f.StringVar(&req.VolumeName, "volume-name", "", "Only the claims on volumes with this `name`.")
		f.Verbose(&detail)
		f.Format(&format)
		return func(ctx context.Context, env *cmd.Env, _ []string) error {
			all, _, err := env.Client.TaskGroupHostVolumeClaims().List(&req, cmd.Query(ctx, ""))
			if err != nil {
				return fmt.Errorf("Error listing claims: %w", err)
			}
			if format.Wanted() {
				return env.Data(format, all)
			}
			env.List(claimTable(all, detail), "No task group host volume claims found")
			return nil
		}
	},
}

var claimDeleteCommand = cmd.Command{
	Name:     "volume claim delete",
	Synopsis: "Let a group move to another volume",
	Usage:    "<id>",
	Help:     "The group's next allocation may then be placed on another node's volume, without its data.",
	Args:     oneArg,
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		sure := f.Bool("y", false, "Do not ask.")
		f.BoolVar(sure, "yes", false, "The same as -y.")
		return func(ctx context.Context, env *cmd.Env, args []string) error {
			claim, err := claims.One(ctx, env, args[0])
			if err == nil && !*sure {
				*sure, err = env.Confirm(fmt.Sprintf("Job %q may move away from its data in volume %q. Delete the claim?", claim.JobID, claim.VolumeName))
			}
			if err != nil || !*sure {
				return err
			}
			if _, err := env.Client.TaskGroupHostVolumeClaims().Delete(claim.ID, cmd.Write(ctx, claim.Namespace)); err != nil {
				return fmt.Errorf("Error deleting claim: %w", err)
			}
			env.Printf("Task group host volume claim %s successfully deleted", claim.ID)
			return nil
		}
	},
}
