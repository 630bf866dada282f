package nomad

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/state"
)

// maxSignatures bounds the identities of one request, since each costs over a millisecond.
const maxSignatures = 1024

func (s *Server) handleWorkloads() {
	handleRead(s, op.SignIdentities, s.signIdentities)
	op.Handle(&s.handlers, op.GetOIDCConfig, s.oidcConfig)
}

func (s *Server) signIdentities(ctx context.Context, now *state.Reader, req *op.SignRequest) (*op.SignReply, error) {
	if len(req.Identities) == 0 || len(req.Identities) > maxSignatures || slices.Contains(req.Identities, nil) {
		return nil, op.BadRequest("ask for 1 to %d identities, none of them null", maxSignatures)
	}
	reply := &op.SignReply{}
	for _, name := range req.Identities {
		alloc, known := now.Alloc(name.AllocID)
		if known && requireNode(ctx, alloc.NodeID) != nil {
			return nil, op.ErrPermissionDenied
		}
		identity, reason := identityNamed(alloc, name)
		if identity == nil {
			reply.Rejections = append(reply.Rejections, &op.RejectedIdentity{TaskIdentity: *name, Reason: reason})
			continue
		}
		token, expiry, err := s.signFor(ctx, now, alloc, *name, identity)
		if err != nil {
			return nil, err
		}
		reply.SignedIdentities = append(reply.SignedIdentities, &op.SignedIdentity{TaskIdentity: *name, JWT: token, Expiration: expiry})
	}
	return reply, nil
}

// identityNamed finds an identity block of an allocation, which may be nil, or says why there is none to sign.
func identityNamed(alloc *model.Allocation, name *op.TaskIdentity) (_ *model.WorkloadIdentity, reason string) {
	if alloc == nil {
		return nil, "allocation not found"
	}
	group, _ := alloc.Group()
	if name.WorkloadType == op.WorkloadService {
		return group.ServiceIdentity(name.WorkloadIdentifier, name.IdentityName), "identity not found"
	}
	task, ok := group.Task(name.WorkloadIdentifier)
	if !ok && name.WorkloadType == op.WorkloadTask {
		return nil, "task not found"
	}
	if name.WorkloadType == op.WorkloadTask {
		for _, identity := range task.AllIdentities() {
			if identity.Name == name.IdentityName {
				return identity, ""
			}
		}
	}
	return nil, "identity not found"
}

// signFor returns one identity of a task or a service, and when it expires. One that
// never does is signed with the allocation's key, which is kept for as long as the allocation is.
func (s *Server) signFor(
	ctx context.Context, now *state.Reader, alloc *model.Allocation, name op.TaskIdentity, identity *model.WorkloadIdentity,
) (_ model.Credential, expiry time.Time, _ error) {
	now, err := s.keys.Await(ctx, s.store, now.Unwatched())
	if err != nil {
		return "", expiry, err
	}
	keyID := cmp.Or(alloc.SigningKeyID, now.ActiveKeyID()) // the first key takes on those placed before it
	if identity.TTL > 0 {
		keyID = now.ActiveKeyID()
	}
	key, err := s.keys.Key(now, keyID)
	if err != nil {
		return "", expiry, err
	}
	end, err := s.signingTasks.Take(ctx)
	if err != nil {
		return "", expiry, err
	}
	defer end()
	claims := keyring.TaskClaims(s.config.Region, alloc, name.WorkloadIdentifier, identity, time.Now())
	if name.WorkloadType == op.WorkloadService {
		claims.Task, claims.Service = "", name.WorkloadIdentifier
		if strings.Contains(claims.Service, "${") { // only its node can resolve that
			claims.Service = cmp.Or(name.InterpolatedWorkloadIdentifier, claims.Service)
		}
	}
	claims.Issuer = s.config.OIDCIssuer
	s.addVaultClaims(&claims, now, alloc, identity)
	token, err := key.Sign(claims)
	return token, claims.Expiry.Time(), err
}

// addVaultClaims adds to the identity with which a task logs in to Vault what roles there can bind to.
func (s *Server) addVaultClaims(claims *keyring.Claims, now *state.Reader, alloc *model.Allocation, identity *model.WorkloadIdentity) {
	group, _ := alloc.Group()
	if task, ok := group.Task(claims.Task); ok && task.Vault != nil && task.Vault.IdentityName() == identity.Name {
		node, _ := now.Node(alloc.NodeID)
		claims.VaultNamespace, claims.VaultRole = task.Vault.Namespace, task.Vault.Role
		claims.Extra = s.config.Vaults[task.Vault.Cluster].ClaimsFor(alloc, task, node)
	}
}

// withTaskIdentities returns an allocation as a Nomad client expects it: with the default identity of each task.
func (s *Server) withTaskIdentities(ctx context.Context, now *state.Reader, alloc *model.Allocation) (_ *model.Allocation, err error) {
	group, ok := alloc.Group()
	if !ok || alloc.ClientStatus.Terminal() {
		return alloc, nil
	}
	signed := new(*alloc)
	signed.SignedIdentities = map[string]model.Credential{}
	for _, task := range group.Tasks {
		if signed.SignedIdentities[task.Name], _, err = s.signFor(ctx, now, alloc, op.TaskIdentity{WorkloadIdentifier: task.Name}, task.Identity); err != nil {
			return nil, err
		}
	}
	return signed, nil
}

func (s *Server) oidcConfig(context.Context, *op.QueryOptions) (*op.OIDCConfigReply, error) {
	issuer := s.config.OIDCIssuer
	if issuer == "" {
		return &op.OIDCConfigReply{}, nil
	}
	keys, err := url.JoinPath(issuer, "/.well-known/jwks.json")
	return &op.OIDCConfigReply{OIDCDiscovery: &op.OIDCDiscovery{
		Issuer: issuer, JWKS: keys, IDTokenAlgs: []string{"RS256", "EdDSA"}, ResponseTypes: []string{"code"}, Subjects: []string{"public"},
	}}, err
}
