package model

import (
	"encoding/json"
	"time"
)

// The two node pools that always exist.
const (
	NodePoolDefault = "default"
	NodePoolAll     = "all" // for jobs only: no node is a member
)

// NodePool is a named set of nodes, to which a job can be confined.
type NodePool struct {
	Name                   string
	Description            string
	Meta                   map[string]string
	SchedulerConfiguration *NodePoolSchedulerConfiguration
	NodeIdentityTTL        time.Duration
	Hash                   []byte
	CreateIndex            uint64
	ModifyIndex            uint64
}

// NodePoolSchedulerConfiguration overrides the cluster's settings where its fields are set.
type NodePoolSchedulerConfiguration struct {
	SchedulerAlgorithm            SchedulerAlgorithm
	MemoryOversubscriptionEnabled *bool
}

// BuiltIn reports whether the pool is one of the two that cannot be changed or deleted.
func (p *NodePool) BuiltIn() bool { return p.Name == NodePoolDefault || p.Name == NodePoolAll }

// Digest returns what the pool's Hash is to be.
func (p *NodePool) Digest() []byte {
	settings, _ := json.Marshal([]any{p.Meta, p.SchedulerConfiguration, p.NodeIdentityTTL}) // these types cannot fail
	return digest(p.Name, p.Description, string(settings))
}

// Validate returns the pool's Problems.
func (p *NodePool) Validate() error {
	problems := ProblemsOf(CheckNodePoolName(p.Name))
	problems.addIf(len(p.Description) > maxDescription, "description longer than %d", maxDescription)
	problems.addIf(p.NodeIdentityTTL < 0, "node identity TTL must not be negative")
	if c := p.SchedulerConfiguration; c != nil && c.SchedulerAlgorithm != "" {
		problems.addIf(!c.SchedulerAlgorithm.Valid(), "invalid scheduler algorithm: %s", c.SchedulerAlgorithm)
	}
	return problems.Err()
}

// UnmarshalJSON takes NodeIdentityTTL as text, such as "24h", or in nanoseconds.
func (p *NodePool) UnmarshalJSON(data []byte) error {
	type plain NodePool
	sent := struct {
		*plain
		NodeIdentityTTL *textDuration
	}{(*plain)(p), (*textDuration)(&p.NodeIdentityTTL)}
	return json.Unmarshal(data, &sent)
}
