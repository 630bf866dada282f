package events

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func policyEvent(policy *model.ACLPolicy, deleted bool) *Event {
	return &Event{
		Topic: op.TopicACLPolicy, Type: either(deleted, ACLPolicyDeleted, ACLPolicyUpserted),
		Key: policy.Name, Payload: Payload{ACLPolicy: policy},
	}
}

func roleEvent(role *model.ACLRole, deleted bool) *Event {
	return &Event{
		Topic: op.TopicACLRole, Type: either(deleted, ACLRoleDeleted, ACLRoleUpserted),
		Key: role.ID, FilterKeys: []string{role.Name}, Payload: Payload{ACLRole: role},
	}
}

func tokenEvent(token *model.ACLToken, deleted bool) *Event {
	shown := *token
	shown.SecretID = ""
	return &Event{
		Topic: op.TopicACLToken, Type: either(deleted, ACLTokenDeleted, ACLTokenUpserted),
		Key: token.AccessorID, Payload: Payload{ACLToken: &shown},
	}
}

func authMethodEvent(method *model.ACLAuthMethod, deleted bool) *Event {
	return &Event{
		Topic: op.TopicACLAuthMethod, Type: either(deleted, ACLAuthMethodDeleted, ACLAuthMethodUpserted),
		Key: method.Name, Payload: Payload{AuthMethod: method.Redacted()},
	}
}

func bindingRuleEvent(rule *model.ACLBindingRule, deleted bool) *Event {
	return &Event{
		Topic: op.TopicACLBindingRule, Type: either(deleted, ACLBindingRuleDeleted, ACLBindingRuleUpserted),
		Key: rule.ID, FilterKeys: []string{rule.AuthMethod}, Payload: Payload{ACLBindingRule: rule},
	}
}
