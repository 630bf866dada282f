package lifecycle

import (
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// killRetry is how often a process that has outlived its kill_timeout is killed again.
const killRetry = 5 * time.Second

// Resumed asks again for every effect that the last owner may not have finished.
func (Resumed) apply(s *step) {
	if s.State.Blocked && !s.State.Ended() {
		s.do(Await{})
	}
	for _, t := range s.tasks(every) {
		lastEnded := t.Runs
		t.rewindDebts()
		if t.hasProcess() {
			s.do(Resume{s.latestRun(t)})
		}
		switch t.Phase {
		case Starting:
			s.do(Start{Run: s.latestRun(t), Again: true})
			lastEnded--
		case Running, Draining:
			s.do(Watch{Run: s.latestRun(t), Again: true})
			lastEnded--
		case Killing:
			s.do(Watch{Run: s.latestRun(t), Again: true})
			s.do(Interrupt{s.latestRun(t)})
			lastEnded--
		case Waiting, Stranded, Dead:
		}
		if lastEnded > 0 {
			s.do(Release{s.run(t, lastEnded)})
		}
	}
}

func (s *step) start(t *Task) {
	if t.Runs == 0 {
		t.WindowStart = s.now
		t.record(message(model.EventTaskSetup, "Building Task Directory"), s.now)
	}
	t.Runs++
	t.Phase, t.Due, t.Ailing = Starting, time.Time{}, false
	s.do(Start{Run: s.latestRun(t)})
}

func (e Started) apply(s *step) {
	t, ok := s.owner(e.Run)
	if !ok || t.Phase != Starting {
		return
	}
	t.Phase, t.Report.StartedAt, t.Address = Running, e.At.UTC(), e.Address
	t.record(plain(model.EventStarted, "Task started by client"), s.now)
	s.do(Watch{Run: e.Run})
}

func (e StartFailed) apply(s *step) {
	t, ok := s.owner(e.Run)
	if !ok || t.Phase != Starting {
		return
	}
	s.do(Release{e.Run})
	if errors.Is(e.Err, ErrCalledOff) {
		s.announceKill(t)
		s.die(t)
		return
	}
	t.record(startFailure(e.Err), s.now)
	switch {
	case s.mustStop(t) || t.Report.Failed:
		s.die(t)
	case driver.IsRecoverable(e.Err), s.restartPolicy(t).Attempts == 0:
		s.applyRestartPolicy(t)
	default:
		s.fail(t, "Error was unrecoverable")
	}
}

func (e Exited) apply(s *step) {
	t, ok := s.owner(e.Run)
	if !ok || !t.hasProcess() {
		return
	}
	s.do(Release{e.Run})
	t.record(terminated(e.Exit), s.now)
	t.rewindDebts()
	switch {
	case s.mustStop(t):
		if t.Phase != Running {
			t.record(plain(model.EventKilled, "Task successfully killed"), s.now)
		}
		s.die(t)
	case t.Ailing:
		s.applyRestartPolicy(t)
	case t.Rerun:
		s.restart(t, "", 0)
	case s.guessedWrong(t, e.Exit):
		s.restart(t, "A change was signalled before the task could handle it", 0)
	case e.Exit.Successful() && s.runsToCompletion(t):
		s.die(t)
	default:
		s.applyRestartPolicy(t)
	}
}

// Vanished starts a task again without using an attempt, unless its owner has
// turned off both restarting and rescheduling: then nothing may bring it back unasked.
func (e Vanished) apply(s *step) {
	t, ok := s.owner(e.Run)
	if !ok || !t.hasProcess() {
		return
	}
	s.do(Release(e))
	t.rewindDebts()
	t.record(plain(model.EventRestoreFailed, "The task's process was not found; its host may have restarted"), s.now)
	policy := s.restartPolicy(t)
	staysDown := policy.Attempts == 0 && policy.Mode == model.RestartModeFail &&
		!s.group().ReschedulePolicy.Enabled() && s.Wish.Alloc.Job.Type != model.JobTypeSystem
	switch {
	case s.mustStop(t):
		s.die(t)
	case staysDown && !t.Rerun:
		s.fail(t, noRestarts)
	default:
		t.Phase, t.Due, t.Rerun = Stranded, time.Time{}, false
	}
}

// runsToCompletion reports whether an exit with 0 is the end of the task's work.
func (s *step) runsToCompletion(t *Task) bool {
	if lifecycle := s.spec(t).Lifecycle; lifecycle.Phase() != model.HookMain {
		return !lifecycle.IsSidecar()
	}
	return s.Wish.Alloc.Job.Type.RunsToCompletion()
}

func (s *step) restartPolicy(t *Task) model.RestartPolicy {
	for _, policy := range []*model.RestartPolicy{s.spec(t).RestartPolicy, s.group().RestartPolicy} {
		if policy != nil {
			return *policy
		}
	}
	return model.RestartPolicy{Mode: model.RestartModeFail}
}

const noRestarts = "Policy allows no restarts"

func (s *step) applyRestartPolicy(t *Task) {
	policy := s.restartPolicy(t)
	if !s.now.Before(t.WindowStart.Add(policy.Interval)) {
		t.WindowStart, t.Attempts = s.now, 0
	}
	t.Attempts++
	switch {
	case policy.Attempts == 0:
		s.fail(t, noRestarts)
	case t.Attempts <= policy.Attempts:
		s.restart(t, "Restart within policy", policy.Delay+jitter(policy.Delay/4, s.latestRun(t).ID))
	case policy.Mode == model.RestartModeDelay && !s.toldToStop(): // else a poststop task could go on for ever
		s.restart(t, delayReason, t.WindowStart.Add(policy.Interval).Sub(s.now))
	default:
		s.fail(t, fmt.Sprintf(`Exceeded allowed attempts %d in interval %v and mode is "fail"`, policy.Attempts, policy.Interval))
	}
}

// jitter spreads runs over [0, limit] by their IDs, which are random already.
func jitter(limit time.Duration, id driver.RunID) time.Duration {
	return time.Duration(float64(limit) * float64(crc32.ChecksumIEEE([]byte(id))) / (1 << 32))
}

func (s *step) restart(t *Task, reason string, delay time.Duration) {
	t.Phase, t.Due, t.Rerun = Waiting, s.now.Add(delay), false
	t.Report.Restarts++
	t.Report.LastRestart, t.Report.FinishedAt = s.now.UTC(), time.Time{}
	t.record(restarting(reason, delay), s.now)
}

func (s *step) fail(t *Task, reason string) {
	t.record(notRestarting(reason), s.now)
	s.die(t)
}

func (s *step) die(t *Task) {
	t.Phase, t.Due, t.Rerun = Dead, time.Time{}, false
	t.Debts, t.Guesses = nil, nil
	t.Report.FinishedAt = s.now.UTC()
}

func (s *step) killTimeout(t *Task) time.Duration {
	return min(s.spec(t).KillTimeout, s.MaxKillTimeout)
}

func (s *step) interrupt(t *Task) {
	t.Phase, t.Due = Killing, s.now.Add(s.killTimeout(t))
	s.do(Interrupt{s.latestRun(t)})
}

// stop takes a task one step towards its end.
func (s *step) stop(t *Task) {
	switch t.Phase {
	case Waiting, Stranded:
		s.announceKill(t)
		s.die(t)
	case Running:
		s.announceKill(t)
		s.drain(t)
	case Draining:
		if s.skipsDelays() || !s.now.Before(t.Due) {
			s.interrupt(t)
		}
	case Killing:
		if t.Rerun || t.Ailing {
			t.Rerun, t.Ailing = false, false
			s.announceKill(t)
		}
	case Starting: // it may be too late, so the outcome is awaited
		s.do(CallOff{s.latestRun(t)})
	case Dead:
	}
}

func (s *step) announceKill(t *Task) {
	if !t.Doomed { // else its own event has said why
		t.record(killing(s.killTimeout(t)), s.now)
	}
}

func (s *step) drain(t *Task) {
	delay := s.spec(t).ShutdownDelay
	switch {
	case delay <= 0:
		s.interrupt(t)
	case s.skipsDelays():
		t.record(plain(model.EventSkippingShutdownDelay, "Skipping shutdown_delay before killing the task."), s.now)
		s.interrupt(t)
	default:
		text := fmt.Sprintf("Waiting for shutdown_delay of %v before killing the task.", delay)
		t.record(plain(model.EventWaitingShutdownDelay, text), s.now)
		t.Phase, t.Due = Draining, s.now.Add(delay)
	}
}

func startFailure(err error) *model.TaskEvent {
	if explained, ok := errors.AsType[explainedError](err); ok {
		return explained.event
	}
	if _, ok := errors.AsType[*driver.ConfigError](err); ok {
		return failedValidation(err)
	}
	return driverFailure(err)
}
