package sim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// fault does harm, and returns what mends it, or nil.
type fault func(w *world, dice *rand.Rand, m *machine) (mend func())

func badWeather(kind weather) fault {
	return func(_ *world, _ *rand.Rand, m *machine) func() {
		m.link.set(kind)
		return func() { m.link.set(fair) }
	}
}

func failTask(w *world, dice *rand.Rand, _ *machine) func() {
	job := oneOf(dice, heldJob, heldJob, proxyJob, proxyJob, webJob, stickyJob, systemJob)
	for _, m := range w.machines[dice.IntN(machineCount):] {
		m.kernel.fail(job)
	}
	return nil
}

var faults = []fault{
	badWeather(slow), badWeather(lossy), badWeather(echoing), badWeather(cut),
	failTask, failTask, failTask,
	func(_ *world, _ *rand.Rand, m *machine) func() { m.relabel(); return m.relabel },
	func(w *world, dice *rand.Rand, _ *machine) func() {
		w.desk.set(oneOf(dice, slow, lossy)) // a user's write that arrived twice would rightly count twice
		return func() { w.desk.set(fair) }
	},
	func(_ *world, _ *rand.Rand, m *machine) func() { m.crash(); return m.start },
	func(_ *world, _ *rand.Rand, m *machine) func() { m.losePower(); return m.start },
	func(w *world, _ *rand.Rand, _ *machine) func() { w.server.crash(); return w.server.start },
	func(w *world, dice *rand.Rand, _ *machine) func() {
		switch s := w.server; {
		case s.snapshot == nil:
			s.backUp()
		case dice.IntN(2) == 0:
			s.restore()
		case dice.IntN(3) > 0:
			s.rewindTo(s.copied)
			return s.start
		default:
			s.rewindTo(s.blank)
			return func() { s.start(); pass(upTo(dice, 3*time.Second)); s.restore() }
		}
		return nil
	},
}

// storm does harm until stormTime is over. Each history has only some kinds of fault, so that those meet more often.
func (w *world) storm() {
	dice := w.dice("faults")
	kinds := slices.DeleteFunc(slices.Clone(faults), func(fault) bool { return dice.IntN(3) == 0 })
	kinds = append(kinds, failTask)
	type step struct {
		at time.Time
		do func()
	}
	var agenda []step
	for at := time.Duration(0); at < stormTime; at += upTo(dice, 4*time.Second) {
		agenda = append(agenda, step{w.began.Add(at), func() {
			dice := w.dice("fault")
			if mend := oneOf(dice, kinds...)(w, dice, oneOf(dice, w.machines...)); mend != nil {
				lasts := upTo(dice, oneOf(dice, time.Second, 8*time.Second, 30*time.Second))
				agenda = append(agenda, step{time.Now().Add(lasts), mend})
			}
		}})
	}
	for len(agenda) > 0 {
		slices.SortStableFunc(agenda, func(a, b step) int { return a.at.Compare(b.at) })
		next := agenda[0]
		if agenda = agenda[1:]; next.at.Sub(w.began) >= stormTime {
			break
		}
		pass(time.Until(next.at))
		next.do()
	}
	pass(stormTime - time.Since(w.began))
}

func (w *world) heal() {
	w.tell("faults stop")
	w.server.start()
	w.desk.set(fair)
	for _, m := range w.machines {
		m.link.set(fair)
		m.start()
	}
}
