// Package workload gives a task what it has by virtue of who it is: its signed
// identities, a Vault token, the values of its secret blocks, and a socket to the agent's API.
// Each is a step of the task's set-up.
package workload

import (
	"context"
	"net/http"

	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Steps holds what the steps need of their client. Its functions outlast an outage of the servers.
type Steps struct {
	// Sign has the servers sign an identity.
	Sign func(context.Context, op.TaskIdentity) (model.Credential, error)
	// Variable reads a variable. If there is none it calls missing, and waits for one if that returns true.
	Variable func(ctx context.Context, req *op.VariableRequest, missing func() bool) (*model.Variable, error)
	// ConsulToken logs in to Consul, unless it has. With check it replaces a token that Consul has lost.
	ConsulToken func(ctx context.Context, identity op.TaskIdentity, check bool) (model.Credential, error)
	// API is the agent's HTTP API.
	API http.Handler
	// Guard keeps callers without a valid token from it.
	Guard op.Guard
	// Vaults holds the enabled clusters, by name.
	Vaults map[string]*vault.Cluster
}
