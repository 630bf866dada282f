package quorum

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	autopilot "github.com/hashicorp/raft-autopilot"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/nomad/membership"
)

func TestOneServerFoundsACluster(t *testing.T) {
	expecting := func(expects ...int) (servers membership.Servers) {
		for i, expect := range expects {
			servers = append(servers, membership.Server{ID: raft.ServerID(rune('a' + i)), Expect: expect})
		}
		return servers
	}
	for _, c := range []struct {
		alive    membership.Servers
		self     raft.ServerID
		founders int
		refused  bool
	}{
		{alive: expecting(3, 3), self: "a"},
		{alive: expecting(3, 3, 3), self: "a", founders: 3},
		{alive: expecting(3, 3, 3), self: "b"},
		{alive: expecting(0, 3, 3, 3), self: "b", founders: 4},
		{alive: expecting(3, 3, 5), self: "a", refused: true},
		{alive: expecting(3, 3, 1), self: "a", refused: true},
	} {
		founders, err := foundersOf(c.alive, c.self, 3)
		must.Len(t, c.founders, founders, must.Sprint(c))
		must.Eq(t, c.refused, err != nil, must.Sprint(c))
	}
}

func TestChangesFor(t *testing.T) {
	recorded := []raft.Server{{ID: "a", Address: "1"}, {ID: "b", Address: "2"}}
	for name, c := range map[string]struct {
		server membership.Server
		want   []change
	}{
		"in place":    {server: membership.Server{ID: "a", PeerAddr: "1", Status: membership.Alive}},
		"failed":      {server: membership.Server{ID: "a", PeerAddr: "3", Status: membership.Failed}},
		"long gone":   {server: membership.Server{ID: "c", PeerAddr: "1", Status: membership.Left}},
		"left":        {membership.Server{ID: "a", PeerAddr: "1", Status: membership.Left}, []change{{id: "a"}}},
		"new":         {membership.Server{ID: "c", PeerAddr: "3", Status: membership.Alive}, []change{{"c", "3"}}},
		"moved":       {membership.Server{ID: "a", PeerAddr: "3", Status: membership.Alive}, []change{{"a", "3"}}},
		"emptied":     {membership.Server{ID: "c", PeerAddr: "1", Status: membership.Alive}, []change{{id: "a"}, {"c", "1"}}},
		"took a spot": {membership.Server{ID: "a", PeerAddr: "2", Status: membership.Alive}, []change{{"b", "moving-b"}, {"a", "2"}}},
	} {
		must.Eq(t, c.want, changesFor(c.server, recorded, membership.Servers{c.server}), must.Sprint(name))
	}
}

func TestServersThatTradeAddressesKeepTheirVotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		addrs := []raft.ServerAddress{"0", "1", "2", "3", "4", "5", "6"}
		next := rapid.Permutation(addrs).Draw(t, "next")
		var recorded []raft.Server
		var known membership.Servers
		for i := range 5 {
			id := raft.ServerID(fmt.Sprint("server", i))
			recorded = append(recorded, raft.Server{ID: id, Address: addrs[i]})
			known = append(known, membership.Server{ID: id, PeerAddr: next[i], Status: membership.Alive})
		}
		for _, s := range known {
			for _, step := range changesFor(s, recorded, known) {
				must.NotEq(t, "", step.addr)
				must.False(t, slices.ContainsFunc(recorded, func(r raft.Server) bool { return r.Address == step.addr }))
				recorded[slices.IndexFunc(recorded, func(r raft.Server) bool { return r.ID == step.id })].Address = step.addr
			}
		}
		for i, r := range recorded {
			must.Eq(t, next[i], r.Address)
		}
	})
}

func TestAServerIsRemovedOnlyLongAfterItTurnedUnhealthy(t *testing.T) {
	server := &autopilot.ServerState{Server: autopilot.Server{ID: "a"}}
	now := &autopilot.State{Servers: map[raft.ServerID]*autopilot.ServerState{"a": server}}
	p := &promoter{wasHealthy: map[raft.ServerID]bool{"a": true}}
	removable := func() []*autopilot.Server {
		p.GetStateExt(nil, now)
		failed := &autopilot.FailedServers{FailedVoters: []*autopilot.Server{&server.Server}}
		return p.FilterFailedServerRemovals(&autopilot.Config{ServerStabilizationTime: time.Hour}, now, failed).FailedVoters
	}
	must.SliceEmpty(t, removable())
	server.Health.StableSince = server.Health.StableSince.Add(-deadAfter * time.Hour)
	must.Len(t, 1, removable())
}
