package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const reportBatch = 256

// Report has an allocation's status sent, in place of any that still waits.
// The session repeats it whenever the servers may have lost it, until Forget.
func (s *Session) Report(status *model.Allocation) { s.outbox.put(status) }

// Forget drops the status of an allocation that the host no longer has.
func (s *Session) Forget(allocID string) { s.outbox.forget(allocID) }

// outbox holds what the servers are to be told. Nothing leaves it until they have answered.
type outbox struct {
	wake wakeup

	mu     sync.Mutex // guards the rest
	latest map[string]*model.Allocation
	unsent map[string]struct{}
	events []*model.NodeEvent
	// repeated says that a heartbeat should follow the next report: a node that
	// was away turns ready only on one that comes after its statuses.
	repeated bool
}

func newOutbox() *outbox {
	return &outbox{wake: newWakeup(), latest: map[string]*model.Allocation{}, unsent: map[string]struct{}{}}
}

func (o *outbox) put(status *model.Allocation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latest[status.ID], o.unsent[status.ID] = status, struct{}{}
	o.wake.send()
}

func (o *outbox) repeat(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.repeated = true
	if o.latest[id] != nil {
		o.unsent[id] = struct{}{}
		o.wake.send()
	}
}

func (o *outbox) forget(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.latest, id)
	delete(o.unsent, id)
}

func (o *outbox) ended(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.latest[id] != nil && o.latest[id].ClientStatus.Terminal()
}

func (o *outbox) addEvent(event *model.NodeEvent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events = append(o.events[max(0, len(o.events)-model.MaxNodeEvents+1):], event)
}

// takeEvents is for the start of a round, the only time at which there are new ones.
func (o *outbox) takeEvents() []*model.NodeEvent {
	o.mu.Lock()
	defer o.mu.Unlock()
	events := o.events
	o.events = nil
	return events
}

func (o *outbox) batch() []*model.Allocation {
	o.mu.Lock()
	defer o.mu.Unlock()
	var batch []*model.Allocation
	for id := range o.unsent {
		if batch = append(batch, o.latest[id]); len(batch) == reportBatch {
			break
		}
	}
	return batch
}

// sent settles a batch, and reports whether a heartbeat should follow.
func (o *outbox) sent(batch []*model.Allocation) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, status := range batch {
		if o.latest[status.ID] == status {
			delete(o.unsent, status.ID)
		}
	}
	repeated := o.repeated
	o.repeated = repeated && len(o.unsent) > 0
	return repeated
}

// keepReporting sends at once; a batch is whatever gathered during the previous call.
func (r *round) keepReporting(ctx context.Context) error {
	if err := r.emitEvents(ctx); err != nil {
		return err
	}
	for {
		batch := r.outbox.batch()
		if len(batch) == 0 {
			select {
			case <-r.outbox.wake:
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		reply, err := call(ctx, r, reportTimeout, op.ReportAllocs, &op.AllocReportRequest{Alloc: batch})
		if err != nil {
			return fmt.Errorf("reporting allocations: %w", err)
		}
		r.sawIndex(reply.Index)
		if r.outbox.sent(batch) {
			r.beat.send()
		}
	}
}

func (r *round) emitEvents(ctx context.Context) error {
	events := r.outbox.takeEvents()
	if len(events) == 0 {
		return nil
	}
	req := &op.NodeEventsRequest{NodeEvents: map[string][]*model.NodeEvent{r.config.Node.ID: events}}
	if _, err := call(ctx, r, bulkTimeout, op.EmitNodeEvents, req); err != nil {
		for _, event := range events {
			r.outbox.addEvent(event)
		}
		return fmt.Errorf("reporting node events: %w", err)
	}
	return nil
}
