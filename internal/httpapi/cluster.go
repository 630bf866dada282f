package httpapi

import (
	"context"
	"net/http"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Gossip is the pool of the agent's own server.
type Gossip interface {
	Join(ctx context.Context, addrs []string) (joined int, err error)
	ForceLeave(name string, prune bool) error

	// These act on the encryption keys of all servers. Keys are in base64.
	ListKeys() (*api.KeyringResponse, error)
	InstallKey(key string) (*api.KeyringResponse, error)
	UseKey(key string) (*api.KeyringResponse, error)
	RemoveKey(key string) (*api.KeyringResponse, error)
}

func clusterRoutes() []route {
	return []route{
		{http.MethodPut, "/v1/agent/join", onServerOnly(join)}, // open, since there is no token before there is a cluster
		{http.MethodPut, "/v1/agent/force-leave", guarded(op.AgentWrite, onServerOnly(forceLeave))},
		{http.MethodGet, "/v1/agent/keyring/list", guarded(op.AgentWrite, onServerOnly(func(r *request) (any, error) { return r.Gossip.ListKeys() }))},
		{http.MethodPut, "/v1/agent/keyring/install", guarded(op.AgentWrite, onServerOnly(changeKey(Gossip.InstallKey)))},
		{http.MethodPut, "/v1/agent/keyring/use", guarded(op.AgentWrite, onServerOnly(changeKey(Gossip.UseKey)))},
		{http.MethodPut, "/v1/agent/keyring/remove", guarded(op.AgentWrite, onServerOnly(changeKey(Gossip.RemoveKey)))},

		get("/v1/operator/raft/configuration", op.GetRaftConfig, optionsOnly, whole),
		del("/v1/operator/raft/peer", op.RemoveRaftPeer, peerToRemove, nothing),
		put("/v1/operator/raft/transfer-leadership", op.TransferLeadership, nextLeader, transferred),

		get("/v1/operator/autopilot/configuration", op.GetAutopilot, optionsOnly,
			func(c *model.AutopilotConfig) (any, error) { return (*api.AutopilotConfiguration)(c), nil }),
		{http.MethodPut, "/v1/operator/autopilot/configuration", setAutopilot},
		get("/v1/operator/autopilot/health", op.GetClusterHealth, optionsOnly, clusterHealth),
	}
}

func onServerOnly(serve endpoint) endpoint {
	return func(r *request) (any, error) {
		if r.Gossip == nil {
			return nil, op.Errorf(http.StatusNotImplemented, "Invalid method")
		}
		return serve(r)
	}
}

// join reports a failure in the body of a 200, as Nomad does.
func join(r *request) (any, error) {
	if !r.query.Has("address") {
		return nil, op.BadRequest("missing address to join")
	}
	var result struct {
		Error  string `json:"error"`
		Joined int    `json:"num_joined"`
	}
	var err error
	if result.Joined, err = r.Gossip.Join(r.in.Context(), r.query["address"]); err != nil {
		result.Error = err.Error()
	}
	return result, nil
}

func forceLeave(r *request) (any, error) {
	name, prune := r.param("node"), r.flag("prune")
	if r.require(name != "", "missing node to force leave"); r.fault != nil {
		return nil, r.fault
	}
	return nil, r.Gossip.ForceLeave(name, prune)
}

func changeKey(change func(Gossip, string) (*api.KeyringResponse, error)) endpoint {
	return func(r *request) (any, error) {
		key := body[api.KeyringRequest](r).Key
		if r.fault != nil {
			return nil, r.fault
		}
		return change(r.Gossip, key)
	}
}

func namedPeer(r *request) *op.RaftPeerRequest {
	return &op.RaftPeerRequest{RaftPeer: op.RaftPeer{ID: r.param("id"), Address: r.param("address")}}
}

func peerToRemove(r *request) *op.RaftPeerRequest {
	r.require(!r.query.Has("address"), "Removing a peer by address is not supported in the current raft protocol version")
	r.require(r.param("id") != "", "Must specify the peer's ID to remove")
	return namedPeer(r)
}

func nextLeader(r *request) *op.RaftPeerRequest {
	peer := namedPeer(r)
	r.require(peer.ID != "" || peer.Address != "", "must specify id or address")
	r.require(peer.ID == "" || peer.Address == "", "must specify either id or address")
	return peer
}

func setAutopilot(r *request) (any, error) {
	req := &op.AutopilotRequest{Config: model.AutopilotConfig(*body[api.AutopilotConfiguration](r)), CAS: r.query.Has("cas")}
	req.Config.ModifyIndex = option(r, "cas", parseUint64, "Error parsing cas value")
	stored, err := call(r, op.SetAutopilot, req)
	if err != nil {
		return nil, err
	}
	return *stored || !req.CAS, nil // Nomad's servers say true only of a check that passed
}

// clusterHealth has the status 429 while any server is unhealthy.
func clusterHealth(h *op.ClusterHealthReply) (any, error) {
	shown := &api.OperatorHealthReply{Healthy: h.Healthy, FailureTolerance: h.FailureTolerance, Leader: h.Leader, Voters: h.Voters}
	for _, s := range h.Servers {
		shown.Servers = append(shown.Servers, api.ServerHealth{
			ID: s.ID, Name: s.Name, Address: s.Address, SerfStatus: s.SerfStatus.String(), Version: s.Version,
			Leader: s.Leader, Voter: s.Voter, Healthy: s.Healthy, StableSince: s.StableSince,
			LastContact: s.LastContact, LastTerm: s.LastTerm, LastIndex: s.LastIndex,
		})
	}
	if !h.Healthy {
		return withStatus{http.StatusTooManyRequests, shown}, nil
	}
	return shown, nil
}

// transferred adds Nomad's field for an error, which a transfer that failed never gets to show.
func transferred(r *op.TransferReply) (any, error) {
	return struct {
		*op.TransferReply
		Err *string
	}{TransferReply: r}, nil
}
