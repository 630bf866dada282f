package model

// Plan is all that one scheduling pass wants to change for one job. It is
// stored as one Raft entry, whose apply checks it against the newest state.
//
// The allocations in a plan point to job versions that the state holds. The
// entry carries only references to them.
type Plan struct {
	sparse

	// Eval is the evaluation as it stands if the whole plan applies: complete,
	// with its failures and queued counts. If a part is refused, the evaluation
	// stays as it was, and the scheduler runs again.
	Eval *Evaluation

	// JobModifyIndex is that of the job that the pass saw, or 0 if it saw none.
	// The whole plan is refused if the job has changed since.
	JobModifyIndex uint64

	// AllAtOnce refuses the whole plan if any placement no longer fits.
	AllAtOnce bool

	// Place holds new allocations. One that replaces another names it in
	// PreviousAllocation, and one that evicts others names them in
	// PreemptedAllocations: the apply updates those too.
	Place []*Allocation

	// Change holds changes to stored allocations. They apply before Place.
	Change []*AllocChange

	// Deployment is a deployment to create, or to replace the stored one's wanted counts.
	Deployment *Deployment

	// DeploymentUpdates end or describe stored deployments.
	DeploymentUpdates []*DeploymentStatusUpdate

	// FollowUps are evaluations for later, which Change may name. They are stored with Change.
	FollowUps []*Evaluation

	// Blocked waits for the room that this pass did not find. It is stored with Eval.
	Blocked *Evaluation
}

// AllocChange is a change to the fields of a stored allocation that the servers
// own. Zero fields change nothing, so what a client reported meanwhile is kept.
type AllocChange struct {
	sparse
	ID string

	// ReplacedBy names the placement that takes over from this allocation. If
	// that is refused, the change is left out too, so that nothing is stopped for nothing.
	ReplacedBy string

	DesiredStatus      DesiredStatus
	DesiredDescription string

	// ClientStatus is lost or unknown; or running, to note that the allocation
	// has reconnected. It is added to AllocStates, and ignored once the tasks have ended.
	ClientStatus      ClientStatus
	ClientDescription string

	FollowupEvalID string

	// LastReschedule goes into the allocation's reschedule tracker.
	LastReschedule string

	// InPlace moves the allocation to the job's current version and to
	// DeploymentID. If that is another deployment, its health is judged anew.
	InPlace      bool
	DeploymentID string
}

// DeploymentStatusUpdate sets a deployment's status.
type DeploymentStatusUpdate struct {
	DeploymentID      string
	Status            DeploymentStatus
	StatusDescription string
}

// PlanAnnotations describe a plan to a person.
type PlanAnnotations struct {
	DesiredTGUpdates map[string]*DesiredUpdates
	PreemptedAllocs  []*AllocListStub
}

// DesiredUpdates counts what a plan does to one group's allocations.
type DesiredUpdates struct {
	sparse
	Ignore            uint64
	Place             uint64
	Migrate           uint64
	Stop              uint64
	InPlaceUpdate     uint64
	DestructiveUpdate uint64
	Canary            uint64
	Preemptions       uint64
	Disconnect        uint64
	Reconnect         uint64
	RescheduleNow     uint64
	RescheduleLater   uint64
}

// SchedulerAlgorithm says whether placement fills nodes or levels them.
type SchedulerAlgorithm string

const (
	AlgorithmBinpack SchedulerAlgorithm = "binpack"
	AlgorithmSpread  SchedulerAlgorithm = "spread"
)

// Valid reports whether the scheduler has such an algorithm.
func (a SchedulerAlgorithm) Valid() bool { return a == AlgorithmBinpack || a == AlgorithmSpread }

// SchedulerConfiguration holds the cluster-wide settings of the scheduler.
type SchedulerConfiguration struct {
	SchedulerAlgorithm            SchedulerAlgorithm
	PreemptionConfig              PreemptionConfig
	MemoryOversubscriptionEnabled bool
	RejectJobRegistration         bool
	PauseEvalBroker               bool
	CreateIndex                   uint64
	ModifyIndex                   uint64
}

// PreemptionConfig says which types of job may evict others.
type PreemptionConfig struct {
	SystemSchedulerEnabled   bool
	SysBatchSchedulerEnabled bool
	BatchSchedulerEnabled    bool
	ServiceSchedulerEnabled  bool
}

// DefaultSchedulerConfiguration returns the settings of a new cluster.
func DefaultSchedulerConfiguration() SchedulerConfiguration {
	return SchedulerConfiguration{
		SchedulerAlgorithm: AlgorithmBinpack,
		PreemptionConfig:   PreemptionConfig{SystemSchedulerEnabled: true},
	}
}
