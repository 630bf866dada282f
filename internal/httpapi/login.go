package httpapi

import (
	"cmp"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func loginRoutes() []route {
	firstMethod := func(r *op.AuthMethodUpsertReply) (any, error) { return r.AuthMethods[0], nil }
	firstRule := func(r *op.BindingRuleUpsertReply) (any, error) { return r.ACLBindingRules[0], nil }
	return []route{
		get("/v1/acl/auth-methods", op.ListAuthMethods, optionsOnly, list(func(r *op.AuthMethodListReply) []*model.ACLAuthMethodStub { return r.AuthMethods })),
		get("/v1/acl/auth-method/{name}", op.GetAuthMethod, namedMethod,
			one("ACL auth-method", func(r *op.AuthMethodReply) *model.ACLAuthMethod { return r.AuthMethod })),
		put("/v1/acl/auth-method", op.UpsertAuthMethods, methodUpsert, firstMethod),
		put("/v1/acl/auth-method/{name}", op.UpsertAuthMethods, methodUpdate, firstMethod),
		del("/v1/acl/auth-method/{name}", op.DeleteAuthMethods, methodDeletion, nothing),

		get("/v1/acl/binding-rules", op.ListBindingRules, optionsOnly,
			list(func(r *op.BindingRuleListReply) []*model.ACLBindingRuleListStub { return r.ACLBindingRules })),
		get("/v1/acl/binding-rule/{id}", op.GetBindingRule, namedRule,
			one("ACL binding rule", func(r *op.BindingRuleReply) *model.ACLBindingRule { return r.ACLBindingRule })),
		put("/v1/acl/binding-rule", op.UpsertBindingRules, ruleUpsert, firstRule),
		put("/v1/acl/binding-rule/{id}", op.UpsertBindingRules, ruleUpdate, firstRule),
		del("/v1/acl/binding-rule/{id}", op.DeleteBindingRules, ruleDeletion, nothing),

		put("/v1/acl/login", op.Login, loginRequest, func(r *op.LoginReply) (any, error) { return withSecret(r.ACLToken) }),
		unindexed(put("/v1/acl/identity/client-introduction-token", op.IntroduceNode, introduction,
			func(r *op.IntroductionReply) (any, error) { return struct{ JWT string }{string(r.JWT)}, nil })),
	}
}

func methodName(r *request) string {
	r.require(r.path("name") != "", "missing ACL auth-method name")
	return r.path("name")
}

func namedMethod(r *request) *op.AuthMethodRequest {
	return &op.AuthMethodRequest{MethodName: methodName(r)}
}

func methodUpsert(r *request) *op.AuthMethodUpsertRequest {
	return &op.AuthMethodUpsertRequest{AuthMethods: []*model.ACLAuthMethod{body[model.ACLAuthMethod](r)}}
}

func methodUpdate(r *request) *op.AuthMethodUpsertRequest {
	req := methodUpsert(r)
	r.require(methodName(r) == req.AuthMethods[0].Name, "ACL auth-method name does not match request path")
	return req
}

func methodDeletion(r *request) *op.AuthMethodDeleteRequest {
	return &op.AuthMethodDeleteRequest{Names: []string{methodName(r)}}
}

func ruleID(r *request) string {
	r.require(r.id() != "", "missing ACL binding rule ID")
	return r.id()
}

func namedRule(r *request) *op.BindingRuleRequest {
	return &op.BindingRuleRequest{ACLBindingRuleID: ruleID(r)}
}

func ruleUpsert(r *request) *op.BindingRuleUpsertRequest {
	return &op.BindingRuleUpsertRequest{ACLBindingRules: []*model.ACLBindingRule{body[model.ACLBindingRule](r)}}
}

func ruleUpdate(r *request) *op.BindingRuleUpsertRequest {
	req := ruleUpsert(r)
	rule := req.ACLBindingRules[0]
	rule.ID = cmp.Or(rule.ID, r.id())
	r.require(ruleID(r) == rule.ID, "ACL binding rule ID does not match request path")
	return req
}

func ruleDeletion(r *request) *op.BindingRuleDeleteRequest {
	return &op.BindingRuleDeleteRequest{ACLBindingRuleIDs: []string{ruleID(r)}}
}

func loginRequest(r *request) *op.LoginRequest {
	in := body[struct {
		AuthMethodName string
		LoginToken     model.Credential
	}](r)
	return &op.LoginRequest{AuthMethodName: in.AuthMethodName, LoginToken: in.LoginToken}
}

func introduction(r *request) *op.IntroductionRequest {
	in := body[struct {
		NodeName, NodePool string
		TTL                model.Lifetime
	}](r)
	return &op.IntroductionRequest{NodeName: in.NodeName, NodePool: in.NodePool, TTL: time.Duration(in.TTL)}
}
