// Package diagnose answers the operations about an agent's own process: its log,
// its profiles and its host. A server and a client answer them alike.
package diagnose

import (
	"context"
	"io/fs"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/op"
)

// Agent is the process. Do not copy it.
type Agent struct {
	Logger  hclog.InterceptLogger // the root of all the agent's loggers
	LogFile string                // empty if there is none
	Etc     fs.FS                 // holds hosts and resolv.conf
	// Profiling is false if neither ACLs nor enable_debug guard the profiles, which are then refused.
	Profiling bool

	recorder recorder
}

// Register adds the handlers to the mux of one of the agent's roles, which id names. A nil Agent adds none.
func (a *Agent) Register(mux *op.Mux, id func() string) {
	if a == nil {
		return
	}
	op.HandleFrames(mux, op.MonitorLogs, a.monitor)
	op.HandleFrames(mux, op.ExportLogs, a.export)
	op.Handle(mux, op.GetHostData, func(ctx context.Context, _ *op.OnAgent) (*op.HostDataReply, error) {
		return &op.HostDataReply{AgentID: id(), HostData: a.hostData(ctx)}, nil
	})
	op.Handle(mux, op.GetProfile, func(ctx context.Context, req *op.ProfileRequest) (*op.ProfileReply, error) {
		payload, err := a.profile(ctx, req)
		return &op.ProfileReply{AgentID: id(), Payload: payload, HTTPHeaders: profileHeaders(req)}, err
	})
}
