package state

import (
	"errors"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
)

// keptVersion finds a job version for a user's action.
func (r *Reader) keptVersion(id model.NamespacedID, version uint64) (*model.Job, error) {
	job, ok := r.JobVersion(id, version)
	if !ok {
		return nil, fmt.Errorf("job %q in namespace %q at version %d not found", id.ID, id.Namespace, version)
	}
	return job, nil
}

// RevertJob registers an earlier version of a job as its newest.
type RevertJob struct {
	Job     model.NamespacedID
	Version uint64
	// IfVersion, if set, must be the current version.
	IfVersion *uint64
	// Revive is as for RegisterJob.
	Revive bool
	// TokenID is the accessor of the token that asked.
	TokenID string
}

func (c RevertJob) apply(tx *Txn) (JobWritten, error) {
	current, ok := tx.Job(c.Job)
	switch {
	case !ok:
		return JobWritten{}, fmt.Errorf("job %q not found", c.Job.ID)
	case c.Version == current.Version:
		return JobWritten{}, errors.New("can't revert to current version")
	case c.IfVersion != nil && *c.IfVersion != current.Version:
		return JobWritten{}, fmt.Errorf("Current job has version %d; enforcing version %d", current.Version, *c.IfVersion)
	}
	earlier, err := tx.keptVersion(c.Job, c.Version)
	if err != nil {
		return JobWritten{}, err
	}
	source, _ := tx.JobSubmission(c.Job, c.Version)
	job := new(*earlier)
	job.NomadTokenID = c.TokenID
	return RegisterJob{Job: job, Submission: source, Revive: c.Revive}.apply(tx)
}

// SetJobStability marks a version as one that auto_revert may go back to, or not.
type SetJobStability struct {
	Job     model.NamespacedID
	Version uint64
	Stable  bool
}

func (c SetJobStability) apply(tx *Txn) (Done, error) {
	job, err := tx.keptVersion(c.Job, c.Version)
	if err == nil {
		tx.editVersion(job, func(j *model.Job) { j.Stable = c.Stable })
	}
	return Done{}, err
}

// TagJobVersion names a version.
type TagJobVersion struct {
	Job               model.NamespacedID
	Version           uint64
	Name, Description string
}

func (c TagJobVersion) apply(tx *Txn) (tag model.JobVersionTag, err error) {
	job, ok := tx.JobVersion(c.Job, c.Version)
	if !ok {
		return tag, fmt.Errorf("job %q version %d not found", c.Job.ID, c.Version)
	}
	if other, taken := tx.taggedVersion(c.Job, c.Name); taken && other.Version != job.Version {
		return tag, fmt.Errorf("tag %q already exists on a different version of job %q", c.Name, c.Job.ID)
	}
	tag = model.JobVersionTag{Name: c.Name, Description: c.Description, TaggedTime: tx.now.UnixNano()}
	tx.editVersion(job, func(j *model.Job) { j.VersionTag = new(tag) })
	return tag, nil
}

// UntagJobVersion removes a version's name.
type UntagJobVersion struct {
	Job  model.NamespacedID
	Name string
}

func (c UntagJobVersion) apply(tx *Txn) (Done, error) {
	job, ok := tx.taggedVersion(c.Job, c.Name)
	if !ok {
		return Done{}, fmt.Errorf("tag %q not found on job %q", c.Name, c.Job.ID)
	}
	tx.editVersion(job, func(j *model.Job) { j.VersionTag = nil })
	return Done{}, nil
}
