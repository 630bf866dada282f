package quorum

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"
	autopilot "github.com/hashicorp/raft-autopilot"
)

// deadAfter is how many stabilisation times a server is unhealthy before it is
// removed. Gossip reports a failure within seconds, and a restart must not cost a vote.
const deadAfter = 3

// promoter is autopilot's usual policy, with patience for servers that have failed.
type promoter struct {
	autopilot.StablePromoter
	wasHealthy map[raft.ServerID]bool // at the last measurement
}

// GetStateExt moves StableSince when a server's health changes, which autopilot v0.3.0 fails to do.
func (p *promoter) GetStateExt(_ *autopilot.Config, next *autopilot.State) any {
	healthy := map[raft.ServerID]bool{}
	for id, s := range next.Servers {
		if healthy[id] = s.Health.Healthy; healthy[id] != p.wasHealthy[id] {
			s.Health.StableSince = time.Now()
		}
	}
	p.wasHealthy = healthy
	return nil
}

func (*promoter) FilterFailedServerRemovals(config *autopilot.Config, now *autopilot.State, failed *autopilot.FailedServers) *autopilot.FailedServers {
	mayReturn := func(id raft.ServerID) bool {
		s, ok := now.Servers[id]
		return !ok || s.Health.Healthy || time.Since(s.Health.StableSince) < deadAfter*config.ServerStabilizationTime
	}
	serverMayReturn := func(s *autopilot.Server) bool { return mayReturn(s.ID) }
	return &autopilot.FailedServers{
		StaleVoters:     slices.DeleteFunc(failed.StaleVoters, mayReturn),
		StaleNonVoters:  slices.DeleteFunc(failed.StaleNonVoters, mayReturn),
		FailedVoters:    slices.DeleteFunc(failed.FailedVoters, serverMayReturn),
		FailedNonVoters: slices.DeleteFunc(failed.FailedNonVoters, serverMayReturn),
	}
}
