package model

import "time"

// Explanation says why a job is, or is not, running. Its texts are for people, and
// hold no control characters. Programs go by Standing and Cause.
type Explanation struct {
	Namespace string
	JobID     string
	Version   uint64
	State     Standing // the worst of its findings'
	Summary   string
	Findings  []*Finding // about the whole job
	Groups    []*GroupExplanation
	Withheld  []string // what the caller's token may not read
}

// GroupExplanation is one group's part of an Explanation.
type GroupExplanation struct {
	Name     string
	Desired  int
	Running  int // allocations whose tasks have all started
	Complete int // of a job that runs to completion
	Findings []*Finding
}

// Finding is one reason why something does not run.
type Finding struct {
	Cause    Cause
	State    Standing
	Text     string
	Evidence []string
	Allocs   []string   // IDs of a few of those that it is about
	Due      *time.Time // of the next restart, replacement or launch
	Log      *LogTail
	Advice   []Advice
}

// LogTail is the end of a task's standard error.
type LogTail struct {
	AllocID string
	Task    string
	Lines   []string
}

// Advice is a thing to do. Command is quoted for a shell, and is empty if no command does it.
type Advice struct {
	Text    string
	Command string
}

// Standing says whether a job needs attention.
type Standing string

const (
	StandingHealthy Standing = "healthy"
	StandingIdle    Standing = "idle"    // nothing is meant to run
	StandingWaiting Standing = "waiting" // it should move on by itself
	StandingStuck   Standing = "stuck"   // it needs a person
)

// Cause is the kind of a Finding.
type Cause string

const (
	// No node fits.

	CauseNoNodes     Cause = "no-nodes"
	CauseNodePool    Cause = "node-pool"
	CauseDatacenter  Cause = "datacenter"
	CauseDraining    Cause = "draining"
	CauseIneligible  Cause = "ineligible"
	CauseNodesDown   Cause = "nodes-down"
	CauseConstraint  Cause = "constraint"
	CauseDistinct    Cause = "distinct"
	CauseDriver      Cause = "driver"
	CauseNetwork     Cause = "network"
	CauseVolume      Cause = "volume"
	CauseResources   Cause = "resources"
	CausePort        Cause = "port"
	CauseNotExamined Cause = "not-examined"

	// The scheduler has yet to act.

	CauseQueued          Cause = "queued"
	CauseSchedulerPaused Cause = "scheduler-paused"
	CauseNotEvaluated    Cause = "not-evaluated"

	// An allocation is placed, and has not started.

	CauseNotFetched  Cause = "not-fetched"
	CausePredecessor Cause = "predecessor"
	CausePrestart    Cause = "prestart"
	CauseArtifact    Cause = "artifact"
	CauseImage       Cause = "image"
	CauseTemplate    Cause = "template"
	CauseStarting    Cause = "starting"

	// It fails, or is out of reach.

	CauseStartFailed  Cause = "start-failed"
	CauseCrashing     Cause = "crashing"
	CauseOutOfMemory  Cause = "out-of-memory"
	CauseHeld         Cause = "held"
	CauseDisconnected Cause = "disconnected"
	CauseLost         Cause = "lost"

	// A deployment is not through.

	CauseCheck            Cause = "check"
	CauseHealth           Cause = "health"
	CausePromotion        Cause = "promotion"
	CauseDeploying        Cause = "deploying"
	CauseDeploymentPaused Cause = "deployment-paused"
	CauseDeploymentFailed Cause = "deployment-failed"

	// The job launches others.

	CauseNextLaunch Cause = "next-launch"
	CauseNoLaunch   Cause = "no-launch"
	CauseOverlap    Cause = "overlap"
	CauseDispatch   Cause = "dispatch"
	CauseChild      Cause = "child"

	// Nothing is meant to run.

	CauseStopped      Cause = "stopped"
	CauseScaledToZero Cause = "scaled-to-zero"
	CauseFinished     Cause = "finished"
)
