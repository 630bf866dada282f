package httpapi

import "github.com/drover-sched/drover/internal/op"

func statusRoutes() []route {
	names := list(func(r *[]string) []string { return *r })
	return []route{
		get("/v1/status/leader", op.GetLeader, optionsOnly, whole),
		get("/v1/status/peers", op.ListPeers, optionsOnly, names),
		get("/v1/regions", op.ListRegions, optionsOnly, names),
	}
}
