package op

import "github.com/drover-sched/drover/internal/model"

// ErrACLsOff answers the operations that mean nothing without ACLs.
var ErrACLsOff = BadRequest("ACL support disabled")

// ACLsOffAccessor is the accessor of everyone's token while ACLs are off. Tools look for it.
const ACLsOffAccessor = "acls-disabled"

// Policies, roles and tokens. Any caller may read its own.
var (
	WhoAmI    = read[*QueryOptions, WhoAmIReply]("ACL.WhoAmI", known)
	Bootstrap = write[*BootstrapRequest, TokensReply]("ACL.Bootstrap", anyone.onlyWithACLs())

	ListCapabilities = read[*CapabilitiesRequest, CapabilitiesReply]("ACL.ListCapabilities", known)

	ListPolicies     = read[*QueryOptions, PolicyListReply]("ACL.ListPolicies", known.onlyWithACLs())
	GetPolicy        = read[*PolicyRequest, PolicyReply]("ACL.GetPolicy", known.onlyWithACLs())
	GetPolicies      = read[*PolicySetRequest, PolicySetReply]("ACL.GetPolicies", known.onlyWithACLs())
	GetClaimPolicies = read[*QueryOptions, PolicySetReply]("ACL.GetClaimPolicies", known.onlyWithACLs())
	UpsertPolicies   = write[*PolicyUpsertRequest, WriteMeta]("ACL.UpsertPolicies", management.onlyWithACLs())
	DeletePolicies   = write[*PolicyDeleteRequest, WriteMeta]("ACL.DeletePolicies", management.onlyWithACLs())

	ListRoles     = read[*QueryOptions, RoleListReply]("ACL.ListRoles", known.onlyWithACLs())
	GetRole       = read[*RoleRequest, RoleReply]("ACL.GetRoleByID", known.onlyWithACLs())
	GetRoleByName = read[*RoleNameRequest, RoleReply]("ACL.GetRoleByName", known.onlyWithACLs())
	GetRoles      = read[*RoleSetRequest, RoleSetReply]("ACL.GetRolesByID", known.onlyWithACLs())
	UpsertRoles   = write[*RoleUpsertRequest, RoleUpsertReply]("ACL.UpsertRoles", management.onlyWithACLs())
	DeleteRoles   = write[*RoleDeleteRequest, WriteMeta]("ACL.DeleteRolesByID", management.onlyWithACLs())

	ListTokens   = read[*TokenListRequest, TokenListReply]("ACL.ListTokens", management.onlyWithACLs())
	GetToken     = read[*TokenRequest, TokenReply]("ACL.GetToken", known.onlyWithACLs())
	UpsertTokens = write[*TokenUpsertRequest, TokensReply]("ACL.UpsertTokens", management.onlyWithACLs())
	DeleteTokens = write[*TokenDeleteRequest, WriteMeta]("ACL.DeleteTokens", management.onlyWithACLs())

	IssueOneTimeToken    = write[*WriteRequest, OneTimeTokenReply]("ACL.UpsertOneTimeToken", known.onlyWithACLs())
	ExchangeOneTimeToken = write[*ExchangeRequest, ExchangeReply]("ACL.ExchangeOneTimeToken", anyone.onlyWithACLs())
)

// WhoAmIReply says whose the request's token is.
type WhoAmIReply struct {
	QueryMeta
	Identity *Bearer
}

// Bearer has Claims for a task's identity, a ClientID for a node, and an ACLToken for anything else.
type Bearer struct {
	ACLToken *model.ACLToken
	Claims   *BearerClaims
	ClientID string
}

type BearerClaims struct {
	Namespace, JobID, AllocationID, TaskName string
	Subject, ID                              string
	Audience                                 []string
}

// CapabilitiesRequest asks what the caller may do in the envelope's namespace, and with the variable at Path.
type CapabilitiesRequest struct {
	QueryOptions
	Path string
}

type CapabilitiesReply struct {
	QueryMeta
	Capabilities []string
}

// BootstrapRequest asks for the first management token, which has that secret if one is given.
type BootstrapRequest struct {
	WriteRequest
	BootstrapSecret model.Credential
}

type PolicyListReply struct {
	QueryMeta
	Policies []*model.ACLPolicyListStub
}

type PolicyRequest struct {
	QueryOptions
	Name string
}

type PolicyReply struct {
	QueryMeta
	Policy *model.ACLPolicy
}

type PolicySetRequest struct {
	QueryOptions
	Names []string
}

// PolicySetReply leaves out the policies that do not exist.
type PolicySetReply struct {
	QueryMeta
	Policies map[string]*model.ACLPolicy // by name
}

type PolicyUpsertRequest struct {
	WriteRequest
	Policies []*model.ACLPolicy
}

type PolicyDeleteRequest struct {
	WriteRequest
	Names []string
}

type RoleListReply struct {
	QueryMeta
	ACLRoles []*model.ACLRole
}

type RoleRequest struct {
	QueryOptions
	RoleID string
}

type RoleNameRequest struct {
	QueryOptions
	RoleName string
}

type RoleReply struct {
	QueryMeta
	ACLRole *model.ACLRole
}

type RoleSetRequest struct {
	QueryOptions
	ACLRoleIDs []string
}

// RoleSetReply leaves out the roles that do not exist.
type RoleSetReply struct {
	QueryMeta
	ACLRoles map[string]*model.ACLRole // by ID
}

// RoleUpsertRequest changes the roles that have an ID, and creates the others.
type RoleUpsertRequest struct {
	WriteRequest
	ACLRoles []*model.ACLRole
}

type RoleUpsertReply struct {
	WriteMeta
	ACLRoles []*model.ACLRole
}

type RoleDeleteRequest struct {
	WriteRequest
	ACLRoleIDs []string
}

type TokenListRequest struct {
	QueryOptions
	GlobalOnly bool
}

type TokenListReply struct {
	QueryMeta
	Tokens []*model.ACLTokenListStub
}

type TokenRequest struct {
	QueryOptions
	AccessorID string
}

type TokenReply struct {
	QueryMeta
	Token *model.ACLToken
}

// TokenUpsertRequest changes the tokens that have an accessor, and creates the others.
type TokenUpsertRequest struct {
	WriteRequest
	Tokens []*model.ACLToken
}

type TokensReply struct {
	WriteMeta
	Tokens []*model.ACLToken
}

type TokenDeleteRequest struct {
	WriteRequest
	AccessorIDs []string
}

type OneTimeTokenReply struct {
	WriteMeta
	OneTimeToken *model.OneTimeToken
}

type ExchangeRequest struct {
	WriteRequest
	OneTimeSecretID model.Credential
}

type ExchangeReply struct {
	WriteMeta
	Token *model.ACLToken
}
