package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/drover-sched/drover/internal/op"
)

// Agent is what only the agent that serves the API knows.
type Agent interface {
	// NodeID returns the ID of the agent's client, or "" if it has none.
	NodeID() string
	// Self describes the agent. It must hold no secrets.
	Self(ctx context.Context) (*Self, error)
	// Health has an entry for each role that the agent has: nil, or why it is unhealthy.
	Health(ctx context.Context) map[Role]error
	// Servers returns the RPC addresses of the servers that the agent's client knows.
	Servers() []string
	// SetServers replaces them. Neither is called on an agent without a client.
	SetServers(ctx context.Context, addresses []string) error
}

// Role is a part that an agent may play.
type Role string

const (
	RoleClient Role = "client"
	RoleServer Role = "server"
)

// Self is the body of /v1/agent/self.
type Self struct {
	Config any                          `json:"config"` // its type belongs to the agent
	Member op.Member                    `json:"member"`
	Stats  map[string]map[string]string `json:"stats"`
}

func agentRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/agent/self", guarded(op.AgentRead, func(r *request) (any, error) { return r.Agent.Self(r.in.Context()) })},
		{http.MethodGet, "/v1/agent/health", agentHealth},
		{http.MethodGet, "/v1/agent/servers", guarded(op.AgentRead, onClientOnly(listServers))},
		{http.MethodPut, "/v1/agent/servers", guarded(op.AgentWrite, onClientOnly(setServers))},
		get("/v1/agent/members", op.ListMembers, optionsOnly, whole),
	}
}

type health struct {
	Message string `json:"message"`
	OK      bool   `json:"ok"`
}

// agentHealth reports on the roles that type names, or else on those that the agent has.
func agentHealth(r *request) (any, error) {
	problems := r.Agent.Health(r.in.Context())
	status, report := http.StatusOK, map[Role]health{}
	for _, role := range []Role{RoleClient, RoleServer} {
		problem, enabled := problems[role]
		if named := slices.Contains(r.query["type"], string(role)); !named && (r.query.Has("type") || !enabled) {
			continue
		}
		if !enabled {
			problem = errors.New(string(role) + " not enabled")
		}
		report[role] = health{Message: "ok", OK: true}
		if problem != nil {
			status, report[role] = http.StatusInternalServerError, health{Message: problem.Error()}
		}
	}
	return withStatus{status, report}, nil
}

func onClientOnly(serve endpoint) endpoint {
	return func(r *request) (any, error) {
		if r.Agent.NodeID() == "" {
			return nil, op.Errorf(http.StatusNotImplemented, "Invalid method")
		}
		return serve(r)
	}
}

func listServers(r *request) (any, error) {
	return orEmpty(slices.Sorted(slices.Values(r.Agent.Servers()))), nil
}

func setServers(r *request) (any, error) {
	if !r.query.Has("address") {
		return nil, op.BadRequest("missing server address")
	}
	return nil, r.Agent.SetServers(r.in.Context(), r.query["address"])
}
