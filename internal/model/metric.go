package model

import "time"

// AllocMetric records how a placement went: which nodes were looked at, and why they lost.
type AllocMetric struct {
	sparse
	NodesEvaluated     int
	NodesFiltered      int
	NodesInPool        int
	NodePool           string
	NodesAvailable     map[string]int // by datacenter
	ClassFiltered      map[string]int
	ConstraintFiltered map[string]int
	NodesExhausted     int
	ClassExhausted     map[string]int
	DimensionExhausted map[string]int
	QuotaExhausted     []string
	ResourcesExhausted map[string]*Resources
	Scores             map[string]float64 // retired
	ScoreMetaData      []*NodeScoreMeta
	AllocationTime     time.Duration
	CoalescedFailures  int // further placements of the group that failed alike
}

// NodeScoreMeta is one candidate node's score, and the terms that made it.
type NodeScoreMeta struct {
	NodeID    string
	Scores    Scores
	NormScore float64
}

// Scores has the terms that applied. It reads and writes as Nomad's map, at a
// fifth of the size: every allocation holds five.
type Scores struct {
	sparse
	Spread       *float64 `codec:"allocation-spread"       json:"allocation-spread,omitempty"`
	Binpack      *float64 `codec:"binpack"                 json:"binpack,omitempty"`
	Devices      *float64 `codec:"devices"                 json:"devices,omitempty"`
	AntiAffinity *float64 `codec:"job-anti-affinity"       json:"job-anti-affinity,omitempty"`
	Affinity     *float64 `codec:"node-affinity"           json:"node-affinity,omitempty"`
	Penalty      *float64 `codec:"node-reschedule-penalty" json:"node-reschedule-penalty,omitempty"`
	Preemption   *float64 `codec:"preemption"              json:"preemption,omitempty"`
}
