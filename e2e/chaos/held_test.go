package chaos

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/drover-sched/drover/internal/promise"
)

// temptHeld does all that once brought held work back, in case the storm's order of events did not.
func (r *round) temptHeld() bool {
	via, held := r.servers[0], holds{}
	look := func() error {
		v, err := via.view()
		if err != nil {
			return err
		}
		if err := held.check(v); err != nil {
			r.breach(promise.StaysHeld, "%v", err)
		}
		if len(held) == 0 {
			for _, t := range tasksOf(heldJob) {
				t.signal(syscall.SIGKILL)
			}
			return errors.New("nothing is held")
		}
		return nil
	}
	r.tell("held work is collected and evaluated")
	return r.insist(look) && r.insist(via.api.System().GarbageCollect) &&
		r.insist(func() error { return evaluate(via.api, heldJob, false) }) && r.insist(r.checkConverged) && r.insist(look) && r.sound()
}

// checkRevival asks for the held work, in one way for each job.
func (r *round) checkRevival() bool {
	via := r.servers[0].api
	r.tell("held work is asked for")
	return r.insist(func() error { return evaluate(via, heldJob, true) }) && r.insist(func() error { return submit(via, retriedJob, "") }) &&
		r.within(reconnectBound, promise.Revives, func() error {
			for _, id := range []string{heldJob, retriedJob} {
				if n := len(tasksOf(id)); n != counts[id] {
					return fmt.Errorf("%s has %d processes, and should have %d", id, n, counts[id])
				}
			}
			return nil
		})
}
