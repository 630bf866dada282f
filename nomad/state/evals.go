package state

import (
	"iter"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	evalTable  = newTable("evals", func(e *model.Evaluation) key { return keyOf(e.ID) }, evalsByAge, evalsByJob)
	evalsByAge = newIndirectIndex(func(e *model.Evaluation) key { return evalBirth(e).key() })
	evalsByJob = newIndex(func(e *model.Evaluation) key { return jobKey(e.JobKey()).flag(e.Terminal()) })
)

func evalBirth(e *model.Evaluation) birth {
	return birth{namespace: e.Namespace, id: e.ID, index: e.CreateIndex}
}

// Eval finds an evaluation by ID.
func (r *Reader) Eval(id string) (*model.Evaluation, bool) { return evalTable.get(r, keyOf(id)) }

// Evals yields every evaluation, oldest first.
func (r *Reader) Evals() iter.Seq[*model.Evaluation] { return evalsByAge.scan(r, keyOf()) }

// JobEvals yields a job's evaluations.
func (r *Reader) JobEvals(id model.NamespacedID) iter.Seq[*model.Evaluation] {
	return evalsByJob.scan(r, jobKey(id))
}

// ListEvals lists evaluations by age.
func (r *Reader) ListEvals(q *op.QueryOptions) Listing[model.Evaluation] {
	return listByAge(r, evalTable, evalsByAge, q, evalBirth)
}

// writeEval is the only writer of the evaluation table. Either row may be nil.
func (tx *Txn) writeEval(old, eval *model.Evaluation) {
	change := Change[model.Evaluation]{Old: old, New: eval}
	if eval != nil {
		eval.CreateIndex, eval.CreateTime = tx.index, tx.now.UnixNano()
		eval.ModifyIndex, eval.ModifyTime = tx.index, tx.now.UnixNano()
		if old != nil {
			eval.CreateIndex, eval.CreateTime = old.CreateIndex, old.CreateTime
		}
	}
	evalTable.write(tx, change)
	tx.unsettle(change.Latest().JobKey())
	tx.changes.Evals = append(tx.changes.Evals, change)
}

// putEval stores an evaluation, new or not, and takes it over.
func (tx *Txn) putEval(eval *model.Evaluation) {
	old, _ := tx.Eval(eval.ID)
	tx.writeEval(old, eval)
}

func (tx *Txn) newEval(job *model.Job, trigger model.Trigger) *model.Evaluation {
	return model.NewEvaluation(tx.newID(), job, trigger, tx.now)
}

// cancelSuperseded cancels the evaluations of a job that a finished pass has made
// needless: any other that is blocked, and those that were due in the state it saw.
func (tx *Txn) cancelSuperseded(pass *model.Evaluation) {
	for other := range evalsByJob.scan(&tx.Reader, jobKey(pass.JobKey()).flag(false)) {
		var why string
		switch {
		case other.ID == pass.ID, other.CreateIndex > pass.SnapshotIndex:
			continue
		case other.Status == model.EvalBlocked:
			why = "evaluation " + pass.ID + " took its place"
		case pass.Type == model.JobTypeSystem && other.TriggeredBy != pass.TriggeredBy:
			continue // the trigger decides whether its failed allocations are replaced
		case other.WaitUntil.IsZero() && !awaited(other.TriggeredBy):
			why = "canceled after more recent eval was processed"
		default:
			continue
		}
		canceled := *other
		canceled.Status, canceled.StatusDescription = model.EvalCanceled, why
		tx.writeEval(other, &canceled)
	}
}

// awaited reports whether a user may be following such an evaluation, to learn from it how placement went.
func awaited(trigger model.Trigger) bool {
	return trigger == model.TriggerJobRegister || trigger == model.TriggerJobDeregister ||
		trigger == model.TriggerJobScaling || trigger == model.TriggerAllocStop
}

// GiveUpEval fails an evaluation whose scheduling could not be finished, and adds one that tries again.
type GiveUpEval struct {
	EvalID string
	Reason string
	Retry  *model.Evaluation
}

func (c GiveUpEval) apply(tx *Txn) (Done, error) {
	old, ok := tx.Eval(c.EvalID)
	if !ok || old.Terminal() {
		return Done{}, nil
	}
	failed := *old
	failed.Status, failed.StatusDescription, failed.NextEval = model.EvalFailed, c.Reason, c.Retry.ID
	tx.writeEval(old, &failed)
	c.Retry.PreviousEval = old.ID
	tx.putEval(c.Retry)
	return Done{}, nil
}
