package state

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// keptScalingEvents is how many events stay for each group.
const keptScalingEvents = 20

// scalingHistory is a group's scaling events, newest first.
type scalingHistory struct {
	Job    model.NamespacedID
	Group  string
	Events []*model.ScalingEvent
}

var scalingEventTable = newTable("scaling_events", func(h *scalingHistory) key { return keyOf(h.Job.Namespace, h.Job.ID, h.Group) })

// ScalingEvents returns a group's latest scaling events, newest first.
func (r *Reader) ScalingEvents(job model.NamespacedID, group string) []*model.ScalingEvent {
	if history, ok := scalingEventTable.get(r, keyOf(job.Namespace, job.ID, group)); ok {
		return history.Events
	}
	return nil
}

func (tx *Txn) addScalingEvent(job model.NamespacedID, group string, event *model.ScalingEvent) {
	event.Time, event.CreateIndex = tx.now.UnixNano(), tx.index
	earlier := tx.ScalingEvents(job, group)
	events := slices.Concat([]*model.ScalingEvent{event}, earlier[:min(len(earlier), keptScalingEvents-1)])
	scalingEventTable.put(tx, &scalingHistory{Job: job, Group: group, Events: events})
}

func (tx *Txn) deleteScalingEvents(job model.NamespacedID) {
	for history := range scalingEventTable.scan(&tx.Reader, jobKey(job)) {
		scalingEventTable.remove(tx, history)
	}
}
