package find

import (
	"context"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// Deployments finds deployments.
var Deployments = Kind[*api.Deployment]{
	Noun: "deployment", NotFound: "Deployment ID %q matched no deployments", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.Deployment, *api.QueryMeta, error) {
		return c.Deployments().List(q)
	},
	ID:    func(d *api.Deployment) string { return d.ID },
	Table: func(_ *cmd.Env, deployments []*api.Deployment) cmd.Table { return view.Deployments(deployments, whole) },
}

// Deployment reads the deployment that prefix names. A whole ID is found in any namespace.
func Deployment(ctx context.Context, env *cmd.Env, prefix string) (*api.Deployment, error) {
	// For what is not a whole ID this fails, and any other cause is met again below.
	if CouldBeUUID(prefix) {
		if d, _, err := env.Client.Deployments().Info(prefix, cmd.Query(ctx, "")); err == nil {
			return d, nil
		}
	}
	return Deployments.One(ctx, env, prefix)
}
