package state

import (
	"cmp"
	"iter"

	"github.com/drover-sched/drover/internal/model"
)

// DefaultKeptVersions is what KeptVersions returns until it is set.
const DefaultKeptVersions = 6

var (
	// olderJobTable holds the versions before the current one.
	olderJobTable = newTable("job_versions", func(j *model.Job) key { return jobKey(j.Key()).number(j.Version) }).
			encodedBy(saveJob, loadJob)

	submissionTable = newTable("job_submissions", func(s *model.JobSubmission) key {
		return keyOf(s.Namespace, s.JobID).number(s.Version)
	})
)

// JobVersion returns one version of a job, if it is still kept.
func (r *Reader) JobVersion(id model.NamespacedID, version uint64) (*model.Job, bool) {
	if job, ok := r.Job(id); ok && job.Version == version {
		return job, true
	}
	return olderJobTable.get(r, jobKey(id).number(version))
}

// JobVersions yields the versions of a job that are kept, newest first.
func (r *Reader) JobVersions(id model.NamespacedID) iter.Seq[*model.Job] {
	return func(yield func(*model.Job) bool) {
		if job, ok := r.Job(id); ok && yield(job) {
			olderJobTable.scanFrom(r, jobKey(id), nil, true)(yield)
		}
	}
}

// JobSubmission returns the source text of a job version.
func (r *Reader) JobSubmission(id model.NamespacedID, version uint64) (*model.JobSubmission, bool) {
	return submissionTable.get(r, jobKey(id).number(version))
}

// KeptVersions returns how many versions of a job stay, the current one included and tagged ones apart.
func (r *Reader) KeptVersions() int {
	cluster, _ := r.Cluster()
	return cmp.Or(cmp.Or(cluster, &Cluster{}).KeptVersions, DefaultKeptVersions)
}

// KeepVersions sets KeptVersions in a cluster that has been set up. The number is
// stored, so that servers whose settings differ still prune alike.
type KeepVersions struct{ Count int }

func (c KeepVersions) apply(tx *Txn) (Done, error) {
	if old, ok := tx.Cluster(); ok {
		cluster := *old
		cluster.KeptVersions = c.Count
		clusterTable.put(tx, &cluster)
	}
	return Done{}, nil
}

// addVersion stores job, which it takes over, as the version after old, or as
// the first if old is nil. The source may be nil.
func (tx *Txn) addVersion(old, job *model.Job, source *model.JobSubmission) {
	job.Version, job.CreateIndex = 0, tx.index
	job.JobModifyIndex, job.SubmitTime = tx.index, tx.now.UnixNano()
	job.Stable, job.VersionTag = false, nil
	if old != nil {
		job.Version, job.CreateIndex = old.Version+1, old.CreateIndex
		olderJobTable.put(tx, old)
	}
	tx.identifyPolicies(old, job)
	tx.writeJob(old, job)
	tx.pruneVersions(job.Key())

	if source != nil {
		stored := *source
		stored.Namespace, stored.JobID = job.Namespace, job.ID
		stored.Version, stored.JobModifyIndex = job.Version, job.JobModifyIndex
		submissionTable.put(tx, &stored)
	}
}

// pruneVersions drops the oldest untagged versions beyond KeptVersions, but never the current or the newest stable one.
func (tx *Txn) pruneVersions(id model.NamespacedID) {
	room := tx.KeptVersions()
	current, _ := tx.Job(id)
	var others []*model.Job
	stableSeen := false
	for version := range tx.JobVersions(id) {
		newestStable := version.Stable && !stableSeen
		stableSeen = stableSeen || version.Stable
		switch {
		case version.VersionTag != nil:
		case newestStable, version.Version == current.Version:
			room--
		default:
			others = append(others, version)
		}
	}
	for _, version := range others[min(max(room, 0), len(others)):] {
		olderJobTable.remove(tx, version)
		if source, ok := tx.JobSubmission(id, version.Version); ok {
			submissionTable.remove(tx, source)
		}
	}
}

func (tx *Txn) deleteVersions(job *model.Job) {
	for version := range olderJobTable.scan(&tx.Reader, jobKey(job.Key())) {
		olderJobTable.remove(tx, version)
	}
	for source := range submissionTable.scan(&tx.Reader, jobKey(job.Key())) {
		submissionTable.remove(tx, source)
	}
}

// editVersion has edit change the standing of a stored version, which leaves its spec alone.
func (tx *Txn) editVersion(old *model.Job, edit func(*model.Job)) {
	job := new(*old)
	edit(job)
	if current, ok := tx.Job(old.Key()); ok && current.Version == old.Version {
		tx.writeJob(old, job)
		return
	}
	job.ModifyIndex = tx.index
	olderJobTable.put(tx, job)
}

// bringBack stores an earlier version's spec and source as the version after current.
func (tx *Txn) bringBack(current, earlier *model.Job) {
	source, _ := tx.JobSubmission(earlier.Key(), earlier.Version)
	tx.addVersion(current, new(*earlier), source)
}

func (r *Reader) newestStable(id model.NamespacedID) (*model.Job, bool) {
	return first(where(r.JobVersions(id), func(j *model.Job) bool { return j.Stable }))
}

func (r *Reader) taggedVersion(id model.NamespacedID, name string) (*model.Job, bool) {
	return first(where(r.JobVersions(id), func(j *model.Job) bool { return j.VersionTag != nil && j.VersionTag.Name == name }))
}
