package model

import (
	"time"
)

const (
	minRestartInterval    = 5 * time.Second
	minRescheduleInterval = 15 * time.Second
	minRescheduleDelay    = 5 * time.Second
)

func (p *RestartPolicy) validate() (problems Problems) {
	problems.addIf(!oneOf(p.Mode, RestartModeFail, RestartModeDelay), "Unsupported restart mode: %q", p.Mode)
	problems.addIf(p.Attempts == 0 && p.Mode != RestartModeFail, "Restart policy %q with 0 attempts is ambiguous", p.Mode)
	problems.addIf(p.Interval < minRestartInterval, "Interval can not be less than %v (got %v)", minRestartInterval, p.Interval)
	problems.addIf(float64(p.Attempts)*p.Delay.Seconds() > p.Interval.Seconds(),
		"Nomad can't restart the TaskGroup %d times in an interval of %v with a delay of %v", p.Attempts, p.Interval, p.Delay)
	return problems
}

func (p *ReschedulePolicy) validate() (problems Problems) {
	if !p.Enabled() {
		return nil
	}
	problems.addIf(p.Attempts > 0 && p.Interval <= 0, "Interval must be a non zero value if Attempts > 0")
	problems.addIf(p.Attempts > 0 && p.Unlimited, "If Attempts >0, Unlimited cannot also be set to true")
	delays := p.validateDelays()
	problems.include(delays)
	if p.Unlimited {
		return problems
	}
	problems.addIf(p.Interval < minRescheduleInterval, "Interval cannot be less than %v (got %v)", minRescheduleInterval, p.Interval)
	if len(delays) == 0 {
		needed, interval := p.secondsNeeded(), p.Interval.Seconds()
		problems.addIf(needed > interval || needed == interval && p.DelayFunction == DelayExponential,
			"An interval of %v is too short to accommodate %d attempts with a delay of %v and the delay function %q: make it longer than %.0fs",
			p.Interval, p.Attempts, p.Delay, p.DelayFunction, needed)
	}
	return problems
}

func (p *ReschedulePolicy) validateDelays() (problems Problems) {
	problems.addIf(p.Delay < minRescheduleDelay, "Delay cannot be less than %v (got %v)", minRescheduleDelay, p.Delay)
	functions := []DelayFunction{DelayConstant, DelayExponential, DelayFibonacci}
	problems.addIf(!oneOf(p.DelayFunction, functions...), "Invalid delay function %q, must be one of %q", p.DelayFunction, functions)
	problems.addIf(p.DelayFunction != DelayConstant && p.MaxDelay < p.Delay,
		"Max Delay cannot be less than Delay %v (got %v)", p.Delay, p.MaxDelay)
	return problems
}

// secondsNeeded is the interval that Nomad demands for all attempts. For growing
// delays that is less than their sum: the last one under MaxDelay, plus those that are capped.
func (p *ReschedulePolicy) secondsNeeded() float64 {
	delay, ceiling := p.Delay.Seconds(), p.MaxDelay.Seconds()
	if p.DelayFunction == DelayConstant {
		return float64(p.Attempts) * delay
	}
	previous := 0.0
	for left := p.Attempts - 1; left > 0; left-- {
		next := delay + previous
		if p.DelayFunction == DelayExponential {
			next = 2 * delay
		}
		switch {
		case next <= ceiling:
			previous, delay = delay, next
		case p.DelayFunction == DelayExponential:
			return delay + float64(left)*ceiling
		default:
			return float64(left) * ceiling
		}
	}
	return delay
}

func (u *UpdateStrategy) validate() (problems Problems) {
	problems.addIf(!oneOf(u.HealthCheck, HealthByChecks, HealthByTaskStates, HealthByHand), "Invalid health check given: %q", u.HealthCheck)
	problems.addIf(u.MaxParallel < 0, "Max parallel can not be less than zero: %d < 0", u.MaxParallel)
	problems.addIf(u.Canary < 0, "Canary count can not be less than zero: %d < 0", u.Canary)
	problems.addIf(u.Canary == 0 && u.AutoPromote, "Auto Promote requires a Canary count greater than zero")
	problems.addIf(u.MinHealthyTime < 0, "Minimum healthy time may not be less than zero: %v", u.MinHealthyTime)
	problems.addIf(u.HealthyDeadline <= 0, "Healthy deadline must be greater than zero: %v", u.HealthyDeadline)
	problems.addIf(u.ProgressDeadline < 0, "Progress deadline must be zero or greater: %v", u.ProgressDeadline)
	problems.addIf(u.MinHealthyTime >= u.HealthyDeadline,
		"Minimum healthy time must be less than healthy deadline: %v > %v", u.MinHealthyTime, u.HealthyDeadline)
	problems.addIf(u.ProgressDeadline != 0 && u.HealthyDeadline >= u.ProgressDeadline,
		"Healthy deadline must be less than progress deadline: %v > %v", u.HealthyDeadline, u.ProgressDeadline)
	problems.addIf(u.Stagger <= 0, "Stagger must be greater than zero: %v", u.Stagger)
	return problems
}

func (m *MigrateStrategy) validate() (problems Problems) {
	problems.addIf(m.MaxParallel < 0, "MaxParallel must be >= 0 but found %d", m.MaxParallel)
	problems.addIf(m.HealthCheck == "" && m.MaxParallel > 0, "Missing HealthCheck")
	problems.addIf(!oneOf(m.HealthCheck, "", HealthByChecks, HealthByTaskStates), "Invalid HealthCheck: %q", m.HealthCheck)
	problems.addIf(m.MinHealthyTime < 0, "MinHealthyTime is %v and must be >= 0", m.MinHealthyTime)
	problems.addIf(m.HealthyDeadline < 0, "HealthyDeadline is %v and must be >= 0", m.HealthyDeadline)
	problems.addIf(m.MinHealthyTime > m.HealthyDeadline, "MinHealthyTime must be less than HealthyDeadline")
	return problems
}

func (d *DisconnectStrategy) validate(jobType JobType) (problems Problems) {
	if stopAfter := d.StopOnClientAfter; stopAfter != nil {
		problems.addIf(*stopAfter < 0, "stop_after cannot be a negative duration")
		problems.addIf(jobType.PerNode(), "stop_after can only be used with service or batch job types")
		problems.addIf(d.LostAfter != 0, "Disconnect cannot be configured with both lost_after and stop_after")
	}
	problems.addIf(d.LostAfter < 0, "lost_after cannot be a negative duration")
	problems.addIf(!oneOf(d.Reconcile, "", ReconcileBestScore, ReconcileKeepOriginal, ReconcileKeepReplacement, ReconcileLongestRunning),
		"reconcile option is invalid: %s", d.Reconcile)
	return problems
}

func (p *ScalingPolicy) validate(count int64) (problems Problems) {
	const invalid = "Scaling policy invalid: "
	problems.addIf(p.Type != ScalingHorizontal, invalid+"scaling policy type %q is not valid", p.Type)
	problems.addIf(p.Max < 0, invalid+"maximum count must be specified and non-negative")
	problems.addIf(p.Max >= 0 && p.Max < p.Min, invalid+"maximum count must not be less than minimum count")
	problems.addIf(p.Min < 0, invalid+"minimum count must be specified and non-negative")
	problems.addIf(count < p.Min, invalid+"task group count must not be less than minimum count in scaling policy")
	problems.addIf(count > p.Max, invalid+"task group count must not be greater than maximum count in scaling policy")
	return problems
}
