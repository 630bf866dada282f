package httpapi

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func aclRoutes() []route {
	role := one("ACL role", func(r *op.RoleReply) *model.ACLRole { return r.ACLRole })
	firstRole := func(r *op.RoleUpsertReply) (any, error) { return r.ACLRoles[0], nil }
	firstToken := func(r *op.TokensReply) (any, error) { return withSecret(r.Tokens[0]) }
	return []route{
		put("/v1/acl/bootstrap", op.Bootstrap, bootstrap, firstToken),
		unindexed(get("/v1/acl/capabilities", op.ListCapabilities, capabilitiesQuery, capabilities)),

		get("/v1/acl/policies", op.ListPolicies, optionsOnly, list(func(r *op.PolicyListReply) []*model.ACLPolicyListStub { return r.Policies })),
		{http.MethodGet, "/v1/acl/policy/self", ownPolicies},
		get("/v1/acl/policy/{name}", op.GetPolicy, namedPolicy, one("ACL policy", func(r *op.PolicyReply) *model.ACLPolicy { return r.Policy })),
		put("/v1/acl/policy/{name}", op.UpsertPolicies, policyUpsert, nothing),
		del("/v1/acl/policy/{name}", op.DeletePolicies, policyDeletion, nothing),

		get("/v1/acl/roles", op.ListRoles, optionsOnly, list(func(r *op.RoleListReply) []*model.ACLRole { return r.ACLRoles })),
		get("/v1/acl/role/{id}", op.GetRole, func(r *request) *op.RoleRequest { return &op.RoleRequest{RoleID: roleID(r)} }, role),
		get("/v1/acl/role/name/{name}", op.GetRoleByName, namedRole, role),
		put("/v1/acl/role", op.UpsertRoles, roleUpsert, firstRole),
		put("/v1/acl/role/{id}", op.UpsertRoles, roleUpdate, firstRole),
		del("/v1/acl/role/{id}", op.DeleteRoles, roleDeletion, nothing),

		get("/v1/acl/tokens", op.ListTokens, tokenList, list(func(r *op.TokenListReply) []*model.ACLTokenListStub { return r.Tokens })),
		get("/v1/acl/token/self", op.WhoAmI, optionsOnly, func(r *op.WhoAmIReply) (any, error) { return withSecret(r.Identity.ACLToken) }),
		get("/v1/acl/token/{id}", op.GetToken, namedToken, func(r *op.TokenReply) (any, error) { return withSecret(r.Token) }),
		put("/v1/acl/token", op.UpsertTokens, tokenUpsert, firstToken),
		put("/v1/acl/token/{id}", op.UpsertTokens, tokenUpdate, firstToken),
		del("/v1/acl/token/{id}", op.DeleteTokens, tokenDeletion, nothing),
		put("/v1/acl/token/onetime", op.IssueOneTimeToken, optionsOnly, issuedOneTimeToken),
		put("/v1/acl/token/onetime/exchange", op.ExchangeOneTimeToken, exchange, exchangedToken),
	}
}

// guarded applies a rule to a route that the agent answers by itself. An operation brings its own.
func guarded(rule op.Access, serve endpoint) endpoint {
	return func(r *request) (any, error) {
		head := &op.Envelope{Namespace: cmp.Or(r.param("namespace"), model.DefaultNamespace), AuthToken: r.token()}
		if err := r.Guard.Admit(r.in.Context(), head, rule); err != nil {
			return nil, err
		}
		return serve(r)
	}
}

func bootstrap(r *request) *op.BootstrapRequest {
	return &op.BootstrapRequest{BootstrapSecret: optionalBody[struct{ BootstrapSecret model.Credential }](r).BootstrapSecret}
}

func capabilitiesQuery(r *request) *op.CapabilitiesRequest {
	return &op.CapabilitiesRequest{Path: r.param("path")}
}

func capabilities(r *op.CapabilitiesReply) (any, error) { return orEmpty(r.Capabilities), nil }

func policyName(r *request) string {
	r.require(r.path("name") != "", "Missing Policy Name")
	return r.path("name")
}

func namedPolicy(r *request) *op.PolicyRequest { return &op.PolicyRequest{Name: policyName(r)} }

func policyUpsert(r *request) *op.PolicyUpsertRequest {
	name, policy := policyName(r), body[model.ACLPolicy](r)
	r.require(policy.Name == name, "ACL policy name does not match request path")
	return &op.PolicyUpsertRequest{Policies: []*model.ACLPolicy{policy}}
}

func policyDeletion(r *request) *op.PolicyDeleteRequest {
	return &op.PolicyDeleteRequest{Names: []string{policyName(r)}}
}

// ownPolicies takes two operations, as Nomad's servers list a task's policies apart.
func ownPolicies(r *request) (any, error) {
	who, err := call(r, op.WhoAmI, &op.QueryOptions{})
	if err != nil {
		return nil, err
	}
	if token := who.Identity.ACLToken; token != nil && token.AccessorID == model.AnonymousPolicy {
		return nil, op.ErrPermissionDenied
	} else if token != nil {
		listed, err := call(r, op.ListPolicies, &op.QueryOptions{})
		if err != nil {
			return nil, err
		}
		return orEmpty(listed.Policies), nil
	}
	attached, err := call(r, op.GetClaimPolicies, &op.QueryOptions{})
	if err != nil {
		return nil, err
	}
	stubs := []*model.ACLPolicyListStub{}
	for _, name := range slices.Sorted(maps.Keys(attached.Policies)) {
		stubs = append(stubs, attached.Policies[name].Stub())
	}
	return stubs, nil
}

func roleID(r *request) string {
	r.require(r.id() != "", "missing ACL role ID")
	return r.id()
}

func namedRole(r *request) *op.RoleNameRequest {
	r.require(r.path("name") != "", "missing ACL role name")
	return &op.RoleNameRequest{RoleName: r.path("name")}
}

func roleUpsert(r *request) *op.RoleUpsertRequest {
	return &op.RoleUpsertRequest{ACLRoles: []*model.ACLRole{body[model.ACLRole](r)}}
}

func roleUpdate(r *request) *op.RoleUpsertRequest {
	req := roleUpsert(r)
	r.require(roleID(r) == req.ACLRoles[0].ID, "ACL role ID does not match request path")
	return req
}

func roleDeletion(r *request) *op.RoleDeleteRequest {
	return &op.RoleDeleteRequest{ACLRoleIDs: []string{roleID(r)}}
}

func tokenList(r *request) *op.TokenListRequest {
	return &op.TokenListRequest{GlobalOnly: r.looseFlag("global")}
}

func accessorID(r *request) string {
	r.require(r.id() != "", "Missing Token Accessor")
	return r.id()
}

func namedToken(r *request) *op.TokenRequest { return &op.TokenRequest{AccessorID: accessorID(r)} }

func tokenUpsert(r *request) *op.TokenUpsertRequest {
	in := body[tokenJSON](r)
	in.ACLToken.ExpirationTTL = time.Duration(in.ExpirationTTL)
	return &op.TokenUpsertRequest{Tokens: []*model.ACLToken{&in.ACLToken}}
}

func tokenUpdate(r *request) *op.TokenUpsertRequest {
	req := tokenUpsert(r)
	r.require(r.id() == "" || r.id() == req.Tokens[0].AccessorID, "ACL token accessor does not match request path")
	return req
}

func tokenDeletion(r *request) *op.TokenDeleteRequest {
	return &op.TokenDeleteRequest{AccessorIDs: []string{accessorID(r)}}
}

// tokenJSON is a token with its secret, which the model's own JSON leaves blank.
type tokenJSON struct {
	model.ACLToken
	SecretID      string
	ExpirationTTL model.Lifetime
}

// withSecret shows a token, which may be nil, to a caller that may have its secret.
func withSecret(token *model.ACLToken) (any, error) {
	if token == nil {
		return nil, notFound("ACL token")
	}
	return &tokenJSON{ACLToken: *token, SecretID: string(token.SecretID), ExpirationTTL: model.Lifetime(token.ExpirationTTL)}, nil
}

func issuedOneTimeToken(r *op.OneTimeTokenReply) (any, error) {
	type shown struct {
		*model.OneTimeToken
		OneTimeSecretID string
	}
	return struct {
		Index        uint64
		OneTimeToken shown
	}{r.Index, shown{r.OneTimeToken, string(r.OneTimeToken.OneTimeSecretID)}}, nil
}

func exchange(r *request) *op.ExchangeRequest {
	return &op.ExchangeRequest{OneTimeSecretID: body[struct{ OneTimeSecretID model.Credential }](r).OneTimeSecretID}
}

func exchangedToken(r *op.ExchangeReply) (any, error) {
	token, err := withSecret(r.Token)
	return map[string]any{"Index": r.Index, "Token": token}, err
}
