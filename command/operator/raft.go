package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var raftCommands = []cmd.Command{
	{Name: "operator raft", Synopsis: "Show and change the servers' quorum"},
	{Name: "operator raft list-peers", Synopsis: "List Raft's servers", API: true, Setup: listPeers},
	{
		Name: "operator raft remove-peer", Synopsis: "Take a server out of Raft", API: true, Setup: removePeer,
		Help: "For a server that `nomad server members` still lists, use `nomad server force-leave`. The leader adds a live one again.",
	},
	{Name: "operator raft transfer-leadership", Synopsis: "Make another server the leader", API: true, Setup: transferLeadership},
}

func listPeers(f *cmd.Flags) cmd.Run {
	stale := f.Bool("stale", false, "Let any server answer, which works without a leader.")
	return func(ctx context.Context, env *cmd.Env, _ []string) error {
		query := cmd.Query(ctx, "")
		query.AllowStale = *stale
		config, err := env.Client.Operator().RaftGetConfiguration(query)
		if err != nil {
			return fmt.Errorf("Failed to retrieve raft configuration: %w", err)
		}
		slices.SortFunc(config.Servers, func(a, b *api.RaftServer) int { return cmp.Compare(a.Node, b.Node) })
		table := cmd.NewTable("Node", "ID", "Address", "State", "Voter", "RaftProtocol")
		for _, s := range config.Servers {
			state := "follower"
			if s.Leader {
				state = "leader"
			}
			table.Add(s.Node, s.ID, s.Address, state, s.Voter, s.RaftProtocol)
		}
		env.Table(table)
		return nil
	}
}

func removePeer(f *cmd.Flags) cmd.Run {
	id := f.String("peer-id", "", "The server's `id`, as list-peers shows it.")
	return func(ctx context.Context, env *cmd.Env, _ []string) error {
		if *id == "" {
			return errors.New("Missing peer id required")
		}
		if err := env.Client.Operator().RaftRemovePeerByID(*id, cmd.Write(ctx, "")); err != nil {
			return fmt.Errorf("Error removing peer: %w", err)
		}
		env.Printf("Removed peer with id %q", *id)
		return nil
	}
}

func transferLeadership(f *cmd.Flags) cmd.Run {
	id := f.String("peer-id", "", "The next leader's `id`.")
	address := f.String("peer-address", "", "The next leader's `address`, as list-peers shows it.")
	return func(ctx context.Context, env *cmd.Env, _ []string) error {
		if (*id == "") == (*address == "") {
			return cmd.UsageError("Name the next leader with either -peer-id or -peer-address")
		}
		kind, peer, transfer := "id", *id, env.Client.Operator().RaftTransferLeadershipByID
		if *address != "" {
			kind, peer, transfer = "address", *address, env.Client.Operator().RaftTransferLeadershipByAddress
		}
		if err := transfer(peer, cmd.Write(ctx, "")); err != nil {
			return fmt.Errorf("Error transferring leadership to peer: %w", err)
		}
		env.Printf("Transferred leadership to peer with %s %q", kind, peer)
		return nil
	}
}
