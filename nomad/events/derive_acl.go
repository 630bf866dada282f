package events

import (
	"encoding/json"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// policy is shown with its rules parsed.
type policy model.ACLPolicy

func (p *policy) MarshalJSON() ([]byte, error) {
	shown := model.ACLPolicy(*p)
	shown.RulesJSON, _ = acl.ParseStored(p.Rules) // the event stands without them
	return json.Marshal(&shown)
}

// token is shown with its lifetime as text, which is empty for none.
type token model.ACLToken

func (t *token) MarshalJSON() ([]byte, error) {
	shown := struct {
		*model.ACLToken
		ExpirationTTL string
	}{ACLToken: (*model.ACLToken)(t)}
	if t.ExpirationTTL != 0 {
		shown.ExpirationTTL = t.ExpirationTTL.String()
	}
	return json.Marshal(shown)
}

func policyEvent(p *model.ACLPolicy, deleted bool) *Event {
	return &Event{
		Topic: op.TopicACLPolicy, Type: either(deleted, ACLPolicyDeleted, ACLPolicyUpserted),
		Key: p.Name, Payload: Payload{ACLPolicy: (*policy)(p)},
	}
}

func roleEvent(role *model.ACLRole, deleted bool) *Event {
	return &Event{
		Topic: op.TopicACLRole, Type: either(deleted, ACLRoleDeleted, ACLRoleUpserted),
		Key: role.ID, FilterKeys: []string{role.Name}, Payload: Payload{ACLRole: role},
	}
}

func tokenEvent(t *model.ACLToken, deleted bool) *Event {
	shown := token(*t)
	shown.SecretID, shown.Roles = "", append([]*model.ACLTokenRoleLink{}, t.Roles...) // never null
	return &Event{
		Topic: op.TopicACLToken, Type: either(deleted, ACLTokenDeleted, ACLTokenUpserted),
		Key: t.AccessorID, Payload: Payload{ACLToken: &shown},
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
