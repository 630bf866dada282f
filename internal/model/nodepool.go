package model

import "time"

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
