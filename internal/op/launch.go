package op

// Launching the children of periodic and parameterized jobs, and clearing up after them.
var (
	DispatchJob   = write[*JobDispatchRequest, JobDispatchReply]("Job.Dispatch", inNamespace(CapDispatchJob))
	ForcePeriodic = write[*PeriodicForceRequest, PeriodicForceReply]("Periodic.Force", inNamespace(CapForcePeriodic))

	CollectGarbage     = write[*QueryOptions, Empty]("System.GarbageCollect", Access{Scope: ScopeManagement})
	ReconcileSummaries = write[*QueryOptions, WriteMeta]("System.ReconcileJobSummaries", Access{Scope: ScopeManagement})
)

type JobDispatchRequest struct {
	WriteRequest
	JobID            string
	Payload          []byte // not compressed
	Meta             map[string]string
	IdPrefixTemplate string
	Priority         int
}

type JobDispatchReply struct {
	WriteMeta
	DispatchedJobID string
	EvalID          string
	EvalCreateIndex uint64
	JobCreateIndex  uint64
}

type PeriodicForceRequest struct {
	WriteRequest
	JobID string
}

type PeriodicForceReply struct {
	WriteMeta
	EvalID          string
	EvalCreateIndex uint64
}
