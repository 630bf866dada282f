package state

import (
	"errors"
	"iter"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	authMethodTable = newTable("acl_auth_methods", func(m *model.ACLAuthMethod) key { return keyOf(m.Name) })

	rulesByMethod    = newIndex(func(r *model.ACLBindingRule) key { return keyOf(r.AuthMethod) })
	bindingRuleTable = newTable("acl_binding_rules", func(r *model.ACLBindingRule) key { return keyOf(r.ID) }, rulesByMethod)
)

// AuthMethod finds an auth method by name.
func (r *Reader) AuthMethod(name string) (*model.ACLAuthMethod, bool) {
	return authMethodTable.get(r, keyOf(name))
}

// ListAuthMethods lists auth methods by name. Anyone may filter the rows, so they are stubs.
func (r *Reader) ListAuthMethods(q *op.QueryOptions) Listing[model.ACLAuthMethodStub] {
	methods := listByName(r, authMethodTable, q, func(m *model.ACLAuthMethod) string { return m.Name })
	return Listing[model.ACLAuthMethodStub]{
		Rows: func(yield func(*model.ACLAuthMethodStub) bool) {
			methods.Rows(func(m *model.ACLAuthMethod) bool { return yield(m.Stub()) })
		},
		Token: func(m *model.ACLAuthMethodStub) string { return m.Name },
	}
}

// BindingRule finds a binding rule by ID.
func (r *Reader) BindingRule(id string) (*model.ACLBindingRule, bool) {
	return bindingRuleTable.get(r, keyOf(id))
}

// ListBindingRules lists binding rules by ID.
func (r *Reader) ListBindingRules(q *op.QueryOptions) Listing[model.ACLBindingRule] {
	return listByName(r, bindingRuleTable, q, func(rule *model.ACLBindingRule) string { return rule.ID })
}

// BindingRulesOf yields the rules of an auth method.
func (r *Reader) BindingRulesOf(method string) iter.Seq[*model.ACLBindingRule] {
	return rulesByMethod.scan(r, keyOf(method))
}

func (tx *Txn) writeAuthMethod(c Change[model.ACLAuthMethod]) {
	authMethodTable.write(tx, c)
	tx.changes.AuthMethods = append(tx.changes.AuthMethods, c)
}

func (tx *Txn) writeBindingRule(c Change[model.ACLBindingRule]) {
	bindingRuleTable.write(tx, c)
	tx.changes.BindingRules = append(tx.changes.BindingRules, c)
}

// UpsertAuthMethods lays methods over the stored ones of their names, and returns the results, which must be valid.
type UpsertAuthMethods struct {
	Methods   []*model.ACLAuthMethod
	Lifetimes model.TokenLifetimes
}

func (c UpsertAuthMethods) apply(tx *Txn) (stored []*model.ACLAuthMethod, _ error) {
	for i, sent := range c.Methods {
		old, exists := tx.AuthMethod(sent.Name)
		method := sent.Over(old)
		if err := method.Validate(c.Lifetimes); err != nil {
			return nil, op.BadRequest("auth method %d invalid: %v", i, err)
		}
		for other := range authMethodTable.scan(&tx.Reader, keyOf()) {
			if method.Default && other.Default && other.Name != method.Name {
				return nil, op.BadRequest("default method already exists: %s", other.Name)
			}
		}
		method.Hash, method.ModifyTime, method.ModifyIndex = method.Digest(), tx.now.UTC(), tx.index
		if method.CreateTime, method.CreateIndex = method.ModifyTime, tx.index; exists {
			method.CreateTime, method.CreateIndex = old.CreateTime, old.CreateIndex
		}
		tx.writeAuthMethod(Change[model.ACLAuthMethod]{Old: old, New: method})
		stored = append(stored, method)
	}
	return stored, nil
}

// DeleteAuthMethods deletes methods, or none if one is unknown. As in Nomad, their rules and tokens stay.
type DeleteAuthMethods struct {
	Names []string
}

func (c DeleteAuthMethods) apply(tx *Txn) (Done, error) {
	for _, name := range c.Names {
		old, ok := tx.AuthMethod(name)
		if !ok {
			return Done{}, errors.New("ACL auth method not found")
		}
		tx.writeAuthMethod(Change[model.ACLAuthMethod]{Old: old})
	}
	return Done{}, nil
}

// UpsertBindingRules stores valid rules, and returns them. One without an ID is new.
type UpsertBindingRules struct {
	Rules []*model.ACLBindingRule
}

func (c UpsertBindingRules) apply(tx *Txn) ([]*model.ACLBindingRule, error) {
	for _, rule := range c.Rules {
		old, exists := tx.BindingRule(rule.ID)
		switch {
		case exists && old.AuthMethod != rule.AuthMethod:
			return nil, op.BadRequest("cannot update auth method for binding rule, create a new rule instead")
		case exists:
			rule.CreateTime, rule.CreateIndex = old.CreateTime, old.CreateIndex
		case rule.ID != "":
			return nil, op.BadRequest("cannot find binding rule %s", rule.ID)
		default:
			rule.ID, rule.CreateTime, rule.CreateIndex = tx.newID(), tx.now.UTC(), tx.index
		}
		if _, ok := tx.AuthMethod(rule.AuthMethod); !ok {
			return nil, op.BadRequest("ACL auth method %s not found", rule.AuthMethod)
		}
		rule.Hash, rule.ModifyTime, rule.ModifyIndex = rule.Digest(), tx.now.UTC(), tx.index
		tx.writeBindingRule(Change[model.ACLBindingRule]{Old: old, New: rule})
	}
	return c.Rules, nil
}

// DeleteBindingRules deletes rules, or none if one is unknown.
type DeleteBindingRules struct {
	IDs []string
}

func (c DeleteBindingRules) apply(tx *Txn) (Done, error) {
	for _, id := range c.IDs {
		old, ok := tx.BindingRule(id)
		if !ok {
			return Done{}, errors.New("ACL binding rule not found")
		}
		tx.writeBindingRule(Change[model.ACLBindingRule]{Old: old})
	}
	return Done{}, nil
}
