package model

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// AnonymousPolicy names the policy that governs requests without a token, and is their token's accessor too.
const AnonymousPolicy = "anonymous"

// maxTokenName bounds a token's name, in bytes.
const maxTokenName = 256

// ACLPolicy is a named set of rules.
type ACLPolicy struct {
	Name        string
	Description string
	Rules       string
	RulesJSON   *ACLRules // only in the answer about one policy; never stored
	JobACL      *JobACL
	Hash        []byte
	CreateIndex uint64
	ModifyIndex uint64
}

// JobACL attaches a policy to the workloads of a namespace, or of a job, group or task within it.
type JobACL struct {
	Namespace string
	JobID     string
	Group     string
	Task      string
}

// Covers reports whether a workload is among those that j names.
func (j *JobACL) Covers(workload JobACL) bool {
	within := func(wanted, name string) bool { return wanted == "" || wanted == name }
	return j.Namespace == workload.Namespace && within(j.JobID, workload.JobID) && within(j.Group, workload.Group) && within(j.Task, workload.Task)
}

// ACLPolicyListStub is a policy without its rules.
type ACLPolicyListStub struct {
	Name        string
	Description string
	JobACL      *JobACL
	Hash        []byte
	CreateIndex uint64
	ModifyIndex uint64
}

// Stub returns the policy as lists show it.
func (p *ACLPolicy) Stub() *ACLPolicyListStub {
	return &ACLPolicyListStub{
		Name: p.Name, Description: p.Description, JobACL: p.JobACL, Hash: p.Hash, CreateIndex: p.CreateIndex, ModifyIndex: p.ModifyIndex,
	}
}

// Digest returns what the policy's Hash is to be.
func (p *ACLPolicy) Digest() []byte {
	var j JobACL
	if p.JobACL != nil {
		j = *p.JobACL
	}
	return digest(p.Name, p.Description, p.Rules, j.Namespace, j.JobID, j.Group, j.Task)
}

func digest(parts ...string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return sum[:]
}

// Validate returns the Problems of all but the rules, which package acl reads.
func (p *ACLPolicy) Validate() error {
	problems := aclNameProblems(p.Name, p.Description)
	if j := p.JobACL; j != nil {
		problems.addIf(j.JobID != "" && j.Namespace == "", "namespace must be set to set job ID")
		problems.addIf(j.Group != "" && j.JobID == "", "job ID must be set to set group")
		problems.addIf(j.Task != "" && j.Group == "", "group must be set to set task")
	}
	return problems.Err()
}

func aclNameProblems(name, description string) (p Problems) {
	p.addIf(!namespaceName().MatchString(name), "invalid name '%s'", name)
	p.addIf(len(description) > maxDescription, "description longer than %d", maxDescription)
	return p
}

// ACLRole is a named set of policies.
type ACLRole struct {
	ID          string
	Name        string
	Description string
	Policies    []*ACLRolePolicyLink
	Hash        []byte
	CreateIndex uint64
	ModifyIndex uint64
}

// ACLRolePolicyLink names one of a role's policies, which may have been deleted since.
type ACLRolePolicyLink struct {
	Name string
}

// PolicyNames returns the names of the role's policies.
func (r *ACLRole) PolicyNames() []string {
	names := make([]string, len(r.Policies))
	for i, link := range r.Policies {
		names[i] = link.Name
	}
	return names
}

// Digest returns what the role's Hash is to be.
func (r *ACLRole) Digest() []byte { return digest(append(r.PolicyNames(), r.Name, r.Description)...) }

// Validate returns the role's Problems.
func (r *ACLRole) Validate() error {
	p := aclNameProblems(r.Name, r.Description)
	p.addIf(len(r.Policies) == 0, "at least one policy should be specified")
	p.addIf(slices.Contains(r.Policies, nil), "a policy is null")
	return p.Err()
}

// ACLTokenType says whether policies limit a token.
type ACLTokenType string

const (
	ClientToken     ACLTokenType = "client"
	ManagementToken ACLTokenType = "management"
)

// ACLToken is a credential. Its accessor names it, and its secret proves it.
type ACLToken struct {
	AccessorID     string
	SecretID       Credential `bexpr:"-"`
	Name           string
	Type           ACLTokenType
	Policies       []string
	Roles          []*ACLTokenRoleLink
	Global         bool
	Hash           []byte
	CreateTime     time.Time
	ExpirationTime *time.Time
	ExpirationTTL  time.Duration
	CreateIndex    uint64
	ModifyIndex    uint64
}

// ACLTokenRoleLink names one of a token's roles. Once it is stored, only the ID counts.
type ACLTokenRoleLink struct {
	ID   string
	Name string
}

// AnonymousToken returns the token of the requests that have none.
func AnonymousToken() *ACLToken {
	return &ACLToken{AccessorID: AnonymousPolicy, Name: "Anonymous Token", Type: ClientToken, Policies: []string{AnonymousPolicy}}
}

// Expired reports whether the token has run out by that time.
func (t *ACLToken) Expired(now time.Time) bool {
	return t.ExpirationTime != nil && !now.Before(*t.ExpirationTime)
}

// RoleIDs returns the IDs of the token's roles.
func (t *ACLToken) RoleIDs() []string {
	ids := make([]string, len(t.Roles))
	for i, link := range t.Roles {
		ids[i] = link.ID
	}
	return ids
}

// Digest returns what the token's Hash is to be.
func (t *ACLToken) Digest() []byte {
	return digest(slices.Concat([]string{t.Name, string(t.Type), fmt.Sprint(t.Global)}, t.Policies, t.RoleIDs())...)
}

// TokenLifetimes bounds how long a token that expires may live.
type TokenLifetimes struct{ Min, Max time.Duration }

// ValidateNew returns the Problems of a token that has its CreateTime, and its ExpirationTime if it expires.
func (t *ACLToken) ValidateNew(allowed TokenLifetimes) error {
	p := t.problems()
	p.addIf(t.ExpirationTTL < 0, "token expiration TTL '%s' should not be negative", t.ExpirationTTL)
	if t.ExpirationTime != nil {
		life := t.ExpirationTime.Sub(t.CreateTime)
		p.addIf(life < 0, "expiration time cannot be before create time")
		p.addIf(life < allowed.Min, "expiration time cannot be less than %s in the future (was %s)", allowed.Min, life)
		p.addIf(life > allowed.Max, "expiration time cannot be more than %s in the future (was %s)", allowed.Max, life)
	}
	return p.Err()
}

// ValidateChange returns the Problems of a token that is to replace old.
func (t *ACLToken) ValidateChange(old *ACLToken) error {
	p := t.problems()
	p.addIf(t.Global != old.Global, "cannot toggle global mode")
	p.addIf(t.ExpirationTTL != old.ExpirationTTL, "cannot update expiration TTL")
	p.addIf(t.ExpirationTime != nil && (old.ExpirationTime == nil || !t.ExpirationTime.Equal(*old.ExpirationTime)), "cannot update expiration time")
	return p.Err()
}

func (t *ACLToken) problems() (p Problems) {
	links := len(t.Policies) + len(t.Roles)
	p.addIf(len(t.Name) > maxTokenName, "token name too long")
	p.addIf(t.Type != ClientToken && t.Type != ManagementToken, "token type must be client or management")
	p.addIf(t.Type == ClientToken && links == 0, "client token missing policies or roles")
	p.addIf(t.Type == ManagementToken && links > 0, "management token cannot be associated with policies or roles")
	p.addIf(slices.Contains(t.Roles, nil), "a role is null")
	return p
}

// ACLTokenListStub is a token without its secret.
type ACLTokenListStub struct {
	AccessorID     string
	Name           string
	Type           ACLTokenType
	Policies       []string
	Roles          []*ACLTokenRoleLink
	Global         bool
	Hash           []byte
	CreateTime     time.Time
	ExpirationTime *time.Time
	CreateIndex    uint64
	ModifyIndex    uint64
}

// Stub returns the token as lists show it.
func (t *ACLToken) Stub() *ACLTokenListStub {
	return &ACLTokenListStub{
		AccessorID: t.AccessorID, Name: t.Name, Type: t.Type, Policies: append([]string(nil), t.Policies...), Roles: append([]*ACLTokenRoleLink(nil), t.Roles...),
		Global: t.Global, Hash: t.Hash,
		CreateTime: t.CreateTime, ExpirationTime: t.ExpirationTime, CreateIndex: t.CreateIndex, ModifyIndex: t.ModifyIndex,
	}
}

// OneTimeToken can be exchanged, once and soon, for the token that it stands for.
type OneTimeToken struct {
	OneTimeSecretID Credential
	AccessorID      string
	ExpiresAt       time.Time
	CreateIndex     uint64
	ModifyIndex     uint64
}
