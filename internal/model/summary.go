package model

// JobSummary counts a job's allocations by group and status, and its children by status.
type JobSummary struct {
	JobID       string
	Namespace   string
	Summary     map[string]TaskGroupSummary
	Children    *JobChildrenSummary
	CreateIndex uint64
	ModifyIndex uint64
}

// TaskGroupSummary counts one group's allocations. Complete, Failed and Lost
// include those that have been collected.
type TaskGroupSummary struct {
	Queued   int
	Complete int
	Failed   int
	Running  int
	Starting int
	Lost     int
	Unknown  int
}

// JobChildrenSummary counts a parent's children. Dead includes those that have been deleted.
type JobChildrenSummary struct {
	Pending int64
	Running int64
	Dead    int64
}
