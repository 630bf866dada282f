package chaos

import (
	"context"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/promise"
)

// round is the life of one workload, from an empty cluster to an empty cluster.
type round struct {
	*world
	ledger   promise.Ledger
	receipts receipts
	snapshot []byte // which the round's restore goes back to
}

// run begins rounds for as long as it is told, and one at least.
func (w *world) run(duration time.Duration) {
	for _, m := range w.machines() {
		m.start()
	}
	if !w.insist(w.checkMembers) {
		return
	}
	idle, ok := w.measureIdle()
	for began := time.Now(); ok; {
		w.nextRound()
		r := &round{world: w}
		ok = r.play() && w.checkTidy(idle)
		if ok && time.Since(began) >= duration {
			w.shutDown()
			return
		}
	}
}

func (r *round) play() bool {
	if !r.submitWorkload() {
		return false
	}
	stopAudit := background(r.audit, r.watchProcesses)
	defer stopAudit()
	// Later writes would hide a client that waits for its old index, so the rewind has a check of its own.
	ok := r.rewind() && r.checkReconnection() && r.collectSpared() &&
		r.storm() && r.checkReconnection() && r.checkRest() && r.checkLedger() && r.temptHeld()
	stopAudit()
	return ok && r.checkRevival() && r.checkExactSummaries() && r.clear()
}

// work starts the operator and the users.
func (r *round) work(phase string) (stop func()) {
	actors := []func(context.Context){
		func(ctx context.Context) { r.operate(ctx, r.dice(phase+"operator")) },
		func(ctx context.Context) { r.configure(ctx, r.dice(phase+"configurer")) },
		func(ctx context.Context) { r.deposit(ctx, r.dice(phase+"depositor")) },
	}
	for _, user := range []string{"ann", "bob", "cyd"} {
		actors = append(actors, func(ctx context.Context) { r.contend(ctx, r.dice(phase+user), phase+"-"+user) })
	}
	return background(actors...)
}

// storm has every kind of fault strike while the users work.
func (r *round) storm() bool {
	if !r.insist(r.saveSnapshot) {
		return false
	}
	stop := r.work("storm")
	began := time.Now()
	var lanes sync.WaitGroup
	for _, lane := range planStorm(r.dice("storm")) {
		lanes.Go(func() {
			for _, s := range lane {
				if time.Sleep(time.Until(began.Add(s.at))); r.sound() {
					r.strike(s)
				}
			}
		})
	}
	lanes.Wait()
	stop()
	r.tell("the faults are over")
	return r.sound()
}

// goBack runs what takes the servers' history back, once all that it may lose has been looked for.
func (r *round) goBack(how promise.Verb, do func()) {
	if !r.insist(r.checkReceipts) {
		return
	}
	began := time.Now()
	r.era.Add(1)
	do()
	r.era.Add(1)
	r.ledger.WentBack(how, began)
}
