package op

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Auth methods, binding rules, and the two ways to come by a credential. Whoever is to log in must be able to list the methods.
var (
	ListAuthMethods   = read[*QueryOptions, AuthMethodListReply]("ACL.ListAuthMethods", anyone.onlyWithACLs())
	GetAuthMethod     = read[*AuthMethodRequest, AuthMethodReply]("ACL.GetAuthMethod", management.onlyWithACLs())
	UpsertAuthMethods = write[*AuthMethodUpsertRequest, AuthMethodUpsertReply]("ACL.UpsertAuthMethods", management.onlyWithACLs())
	DeleteAuthMethods = write[*AuthMethodDeleteRequest, WriteMeta]("ACL.DeleteAuthMethods", management.onlyWithACLs())

	ListBindingRules   = read[*QueryOptions, BindingRuleListReply]("ACL.ListBindingRules", management.onlyWithACLs())
	GetBindingRule     = read[*BindingRuleRequest, BindingRuleReply]("ACL.GetBindingRule", management.onlyWithACLs())
	UpsertBindingRules = write[*BindingRuleUpsertRequest, BindingRuleUpsertReply]("ACL.UpsertBindingRules", management.onlyWithACLs())
	DeleteBindingRules = write[*BindingRuleDeleteRequest, WriteMeta]("ACL.DeleteBindingRules", management.onlyWithACLs())

	Login         = write[*LoginRequest, LoginReply]("ACL.Login", anyone.onlyWithACLs())
	IntroduceNode = write[*IntroductionRequest, IntroductionReply]("ACL.CreateClientIntroductionToken", nodeWrite)
)

type AuthMethodListReply struct {
	QueryMeta
	AuthMethods []*model.ACLAuthMethodStub
}

type AuthMethodRequest struct {
	QueryOptions
	MethodName string
}

// AuthMethodReply has no secrets.
type AuthMethodReply struct {
	QueryMeta
	AuthMethod *model.ACLAuthMethod
}

// AuthMethodUpsertRequest creates methods, or changes what it sets of those that exist.
type AuthMethodUpsertRequest struct {
	WriteRequest
	AuthMethods []*model.ACLAuthMethod
}

// AuthMethodUpsertReply has no secrets.
type AuthMethodUpsertReply struct {
	WriteMeta
	AuthMethods []*model.ACLAuthMethod
}

type AuthMethodDeleteRequest struct {
	WriteRequest
	Names []string
}

type BindingRuleListReply struct {
	QueryMeta
	ACLBindingRules []*model.ACLBindingRuleListStub
}

type BindingRuleRequest struct {
	QueryOptions
	ACLBindingRuleID string
}

type BindingRuleReply struct {
	QueryMeta
	ACLBindingRule *model.ACLBindingRule
}

// BindingRuleUpsertRequest changes the rules that have an ID, and creates the others.
type BindingRuleUpsertRequest struct {
	WriteRequest
	ACLBindingRules []*model.ACLBindingRule
}

type BindingRuleUpsertReply struct {
	WriteMeta
	ACLBindingRules []*model.ACLBindingRule
}

type BindingRuleDeleteRequest struct {
	WriteRequest
	ACLBindingRuleIDs []string
}

type LoginRequest struct {
	WriteRequest
	AuthMethodName string
	LoginToken     model.Credential
}

type LoginReply struct {
	WriteMeta
	ACLToken *model.ACLToken
}

// IntroductionRequest asks for a token with which new nodes can register. Each field has a default.
type IntroductionRequest struct {
	WriteRequest
	NodeName string
	NodePool string
	TTL      time.Duration
}

type IntroductionReply struct {
	WriteMeta
	JWT model.Credential
}
