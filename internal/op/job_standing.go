package op

import "github.com/drover-sched/drover/internal/model"

// JobStanding is a job's state in a word and a few counts, whatever its size. Nomad has no such thing.
type JobStanding struct {
	State         JobState
	Periodic      bool
	Parameterized bool
	Total         Tally
	Groups        map[string]*Tally
	Launches      map[model.JobStatus]int // nil unless the job launches others
}

// JobState tells apart what a job's status does not: one that is "running" may have nothing that runs.
type JobState string

const (
	JobRunning   JobState = "running"
	JobDeploying JobState = "deploying"
	JobStarting  JobState = "pending"
	JobDegraded  JobState = "degraded" // some of it is alive, and some is missing
	JobFailed    JobState = "failed"
	JobUnplaced  JobState = "unplaced"
	JobComplete  JobState = "complete"
	JobIdle      JobState = "idle" // scaled to zero, without a node that suits, or a parent between launches
	JobStopped   JobState = "stopped"
)

// Tally counts a job's places by what holds each now. Allocations that were replaced are not in it.
type Tally struct{ Running, Pending, Unknown, Failed, Unplaced, Complete int }

// Count adds one allocation.
func (t *Tally) Count(status model.ClientStatus) {
	switch status {
	case model.ClientRunning:
		t.Running++
	case model.ClientPending:
		t.Pending++
	case model.ClientUnknown:
		t.Unknown++
	case model.ClientFailed, model.ClientLost:
		t.Failed++
	case model.ClientComplete:
		t.Complete++
	}
}

// Add adds another tally.
func (t *Tally) Add(u Tally) {
	*t = Tally{t.Running + u.Running, t.Pending + u.Pending, t.Unknown + u.Unknown, t.Failed + u.Failed, t.Unplaced + u.Unplaced, t.Complete + u.Complete}
}

// Sum returns the number of places.
func (t *Tally) Sum() int {
	return t.Running + t.Pending + t.Unknown + t.Failed + t.Unplaced + t.Complete
}
