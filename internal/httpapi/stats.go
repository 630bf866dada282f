package httpapi

import "github.com/drover-sched/drover/internal/op"

func statsRoutes() []route {
	return []route{
		get("/v1/client/allocation/{id}/stats", op.AllocStats, allocStats, one("alloc", func(r *op.AllocStatsReply) *op.AllocUsage { return r.Stats })),
		get("/v1/client/stats", op.NodeStats, onNode, func(r *op.NodeStatsReply) (any, error) { return r.HostStats, nil }),
	}
}

func allocStats(r *request) *op.AllocStatsRequest {
	return &op.AllocStatsRequest{OnAlloc: *onAlloc(r), Task: r.param("task")}
}
