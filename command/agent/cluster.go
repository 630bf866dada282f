package agent

import (
	"context"
	"fmt"
	"sync"

	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/httpapi"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/membership"
)

func (a *agent) gossipConfig(c *config.Config) membership.Config {
	key, _ := c.Server.GossipKey() // it has been validated
	return membership.Config{Bind: a.binds.Serf, Advertise: c.AdvertiseAddrs.Serf, Key: key, RejoinAfterLeave: c.Server.RejoinAfterLeave}
}

func autopilotConfig(from config.Autopilot) model.AutopilotConfig {
	return model.AutopilotConfig{
		CleanupDeadServers: valueOr(from.CleanupDeadServers, true), MinQuorum: uint(from.MinQuorum),
		LastContactThreshold: from.LastContactThreshold.Value(), MaxTrailingLogs: uint64(from.MaxTrailingLogs),
		ServerStabilizationTime: from.ServerStabilizationTime.Value(),
	}
}

// joinServers joins the start_join addresses now, and those of retry_join in the background.
func (a *agent) joinServers(join config.ServerJoin) error {
	ctx, cancel := context.WithCancel(context.Background())
	var retrying sync.WaitGroup
	a.onStop(func() error {
		cancel()
		retrying.Wait()
		return nil
	})
	pool := a.server.Gossip()
	if len(join.StartJoin) > 0 {
		if _, err := pool.Join(ctx, join.StartJoin); err != nil {
			return fmt.Errorf("no server of start_join answered: %w", err)
		}
	}
	a.joinFailed = make(chan error, 1)
	retry := membership.Retry{Addrs: join.RetryJoin, Interval: join.RetryInterval.Value(), Max: join.RetryMaxAttempts}
	retrying.Go(func() {
		if err := pool.RetryJoin(ctx, retry); err != nil {
			a.joinFailed <- err
		}
	})
	return nil
}

// gossip returns nil on a client alone.
func (a *agent) gossip() httpapi.Gossip {
	if a.server == nil {
		return nil
	}
	return a.server.Gossip()
}

// leaveCluster takes the agent's server, if it has one, out of the quorum.
func (a *agent) leaveCluster() {
	if a.server == nil {
		return
	}
	if err := a.server.Leave(context.Background()); err != nil {
		a.logger.Warn("the other servers may still count on this one", "error", err)
	}
}
