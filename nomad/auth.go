package nomad

import (
	"context"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/state"
)

// principal is who makes a call, resolved once from the request's token.
type principal struct {
	// rights is nil if ACLs are on, and the token is unknown or no longer valid.
	rights *acl.Rights
	// policies are those that the rights come from.
	policies []*model.ACLPolicy

	// token is set, while ACLs are on, for a valid ACL token and for a caller without any.
	token *model.ACLToken
	// nodeID is set for a node that has shown its secret, or an identity that is current.
	nodeID string
	// identity is the token, if one of the cluster's keys signed it. It may have expired.
	identity *keyring.Identity
}

// accessorID names the caller's ACL token, or is empty if it has none.
func (p principal) accessorID() string {
	if p.token == nil {
		return ""
	}
	return p.token.AccessorID
}

type principalKey struct{}

func withPrincipal(ctx context.Context, p principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

func principalOf(ctx context.Context) principal {
	p, _ := ctx.Value(principalKey{}).(principal)
	return p
}

// rightsOf returns what the caller of a handler may do. The operation's own rule has been applied already.
func rightsOf(ctx context.Context) *acl.Rights {
	if rights := principalOf(ctx).rights; rights != nil {
		return rights
	}
	return acl.None
}

// readable returns a test, for Listing.Where, of whether the caller has a capability in a row's namespace.
func readable[Row any](ctx context.Context, needs op.Capability, namespace func(*Row) string) func(*Row) bool {
	rights := rightsOf(ctx)
	return func(row *Row) bool { return rights.InNamespace(namespace(row), needs) }
}

// authenticate finds out whose a credential is. With a Reader from Watch, whatever could change that ends Wait.
func (s *Server) authenticate(now *state.Reader, credential model.Credential) (principal, error) {
	if !s.config.ACL.Enabled {
		p := s.identify(now, credential)
		p.rights = acl.Unlimited
		return p, nil
	}
	if credential == "" {
		return s.holderOf(now, model.AnonymousToken())
	}
	if token, ok := now.ACLTokenBySecret(credential); ok {
		return s.holderOf(now, token)
	}
	p := s.identify(now, credential)
	if p.nodeID != "" {
		p.rights = acl.None
	} else if task, ok := p.runningTask(now); ok {
		p.policies = slices.Collect(now.WorkloadPolicies(task))
		rights, err := s.policies.Compile(p.policies)
		if err != nil {
			return principal{}, err
		}
		p.rights = rights.OfWorkload(task)
	}
	return p, nil
}

// identify recognises the credentials that count with or without ACLs: those of nodes and tasks.
func (s *Server) identify(now *state.Reader, credential model.Credential) principal {
	if credential == "" {
		return principal{}
	}
	if node, ok := now.NodeBySecret(credential); ok {
		return principal{nodeID: node.ID}
	}
	switch identity, ok := s.keys.Verify(now, credential); {
	case !ok:
		return principal{}
	case !identity.Current(time.Now()):
		return principal{identity: identity}
	default:
		return principal{nodeID: identity.NodeID, identity: identity}
	}
}

func (s *Server) holderOf(now *state.Reader, token *model.ACLToken) (p principal, err error) {
	switch {
	case token.ExpirationTime != nil && token.Expired(time.Now()):
		return principal{}, nil
	case token.Type == model.ManagementToken:
		return principal{token: token, rights: acl.Unlimited}, nil
	}
	p.token = token
	for _, name := range policyNames(now, token) {
		if policy, ok := now.ACLPolicy(name); ok {
			p.policies = append(p.policies, policy)
		}
	}
	p.rights, err = s.policies.Compile(p.policies)
	return p, err
}

// policyNames returns those of a token and of its roles. The policies need not exist.
func policyNames(now *state.Reader, token *model.ACLToken) []string {
	names := slices.Clip(token.Policies)
	for _, link := range token.Roles {
		if role, ok := now.ACLRole(link.ID); ok {
			names = append(names, role.PolicyNames()...)
		}
	}
	return names
}

func (p principal) isTask() bool {
	return p.identity != nil && p.identity.AllocID != "" && p.identity.Current(time.Now())
}

// runningTask names the task whose identity the caller has. That counts until
// the client reports the allocation's end, so a task that is told to stop can still clean up.
func (p principal) runningTask(now *state.Reader) (model.JobACL, bool) {
	if !p.isTask() {
		return model.JobACL{}, false
	}
	alloc, ok := now.Alloc(p.identity.AllocID)
	if !ok || alloc.ClientStatus.Terminal() {
		return model.JobACL{}, false
	}
	return model.JobACL{Namespace: alloc.Namespace, JobID: p.identity.JobID, Group: alloc.TaskGroup, Task: p.identity.Task}, true
}

// String names the caller in a record of what it did.
func (p principal) String() string {
	switch {
	case p.nodeID != "":
		return "client:" + p.nodeID
	case p.token != nil:
		return "token:" + p.token.AccessorID
	case p.isTask():
		return "alloc:" + p.identity.AllocID
	}
	return "token:" + op.ACLsOffAccessor
}

// mayRegister reports whether a caller with that token may register a node, which
// is known or not. Whatever the token, the apply checks the secret of a known node.
//
// Refusing a credential that it cannot verify keeps a server that has lost its
// data from adopting nodes, and stopping their tasks, before it is restored.
func (p principal) mayRegister(token model.Credential, nodeID string, known bool) bool {
	lapsed := p.identity != nil && p.identity.NodeID == nodeID && known
	return token == "" || p.nodeID == nodeID || lapsed || keyring.IsIntroduction(token)
}

// requireNode refuses a caller that is not that very node.
func requireNode(ctx context.Context, nodeID string) error {
	if principalOf(ctx).nodeID != nodeID {
		return op.ErrPermissionDenied
	}
	return nil
}
