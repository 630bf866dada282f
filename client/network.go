package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/network"
	"github.com/drover-sched/drover/internal/model"
)

// networkPeriod is how soon a CNI plugin or network that is installed under a running agent is found.
const networkPeriod = 10 * time.Second

func networkProbe(survey *network.Survey) Probe {
	return Probe{Period: networkPeriod, Look: func(ctx context.Context) (found Finding) {
		found.Attributes, found.NetworkModes = survey.Look(ctx)
		return found
	}}
}

// withModes returns a copy of resources that lacks the network modes out, and has those in.
func withModes(resources *model.NodeResources, out, in []string) *model.NodeResources {
	changed := *cmp.Or(resources, &model.NodeResources{})
	changed.Networks = slices.DeleteFunc(slices.Clone(changed.Networks), func(n *model.NetworkResource) bool { return slices.Contains(out, n.Mode) })
	changed.NodeNetworks = slices.DeleteFunc(slices.Clone(changed.NodeNetworks), func(n *model.NodeNetworkResource) bool { return slices.Contains(out, n.Mode) })
	for i, mode := range in { // before the host's, as Nomad lists them
		changed.Networks = slices.Insert(changed.Networks, i, &model.NetworkResource{Mode: mode})
		changed.NodeNetworks = slices.Insert(changed.NodeNetworks, i, &model.NodeNetworkResource{Mode: mode})
	}
	return &changed
}
