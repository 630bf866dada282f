package model

import (
	"cmp"
	"time"
)

// BindType says what a binding rule gives.
type BindType string

const (
	BindRole       BindType = "role"
	BindPolicy     BindType = "policy"
	BindManagement BindType = "management"
)

// ACLBindingRule gives something to those who log in by an auth method with claims that match its selector.
type ACLBindingRule struct {
	ID          string
	Description string
	AuthMethod  string
	Selector    string // if empty, all match
	BindType    BindType
	BindName    string // a template
	Hash        []byte
	CreateTime  time.Time
	ModifyTime  time.Time
	CreateIndex uint64
	ModifyIndex uint64
}

// ACLBindingRuleListStub is a binding rule without what it does.
type ACLBindingRuleListStub struct {
	ID          string
	Description string
	AuthMethod  string
	Hash        []byte
	CreateIndex uint64
	ModifyIndex uint64
}

// Stub returns the rule as lists show it.
func (r *ACLBindingRule) Stub() *ACLBindingRuleListStub {
	return &ACLBindingRuleListStub{
		ID: r.ID, Description: r.Description, AuthMethod: r.AuthMethod, Hash: r.Hash, CreateIndex: r.CreateIndex, ModifyIndex: r.ModifyIndex,
	}
}

// Digest returns what the rule's Hash is to be.
func (r *ACLBindingRule) Digest() []byte {
	return digest(r.ID, r.Description, r.AuthMethod, r.Selector, string(r.BindType), r.BindName)
}

// Over returns the rule that is to replace old when r is sent. An empty selector or description stays empty.
func (r *ACLBindingRule) Over(old *ACLBindingRule) *ACLBindingRule {
	r = new(*r)
	r.AuthMethod, r.BindType = cmp.Or(r.AuthMethod, old.AuthMethod), cmp.Or(r.BindType, old.BindType)
	if r.BindType != BindManagement {
		r.BindName = cmp.Or(r.BindName, old.BindName)
	}
	return r
}

// Validate returns the Problems of all but the selector, which package login reads.
func (r *ACLBindingRule) Validate() error {
	var p Problems
	p.addIf(r.AuthMethod == "", "auth method is missing")
	p.addIf(len(r.Description) > maxDescription, "description longer than %d", maxDescription)
	switch r.BindType {
	case "":
		p.add("bind type is missing")
	case BindRole, BindPolicy:
		p.addIf(r.BindName == "", "bind name is missing")
	case BindManagement:
		p.addIf(r.BindName != "", "bind name should be empty")
	default:
		p.add("unsupported bind type: %q", r.BindType)
	}
	return p.Err()
}

// IsACLName reports whether a policy or a role could have that name.
func IsACLName(name string) bool { return len(aclNameProblems(name, "")) == 0 }
