package model_test

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

func TestRescheduleDelays(t *testing.T) {
	for function, want := range map[model.DelayFunction][]time.Duration{
		model.DelayConstant:    {5, 5, 5, 5, 5, 5, 5, 5},
		model.DelayExponential: {5, 10, 20, 30, 30, 30, 5, 10},
		model.DelayFibonacci:   {5, 5, 10, 15, 25, 30, 5, 5},
	} {
		policy := &model.ReschedulePolicy{Unlimited: true, DelayFunction: function, Delay: 5 * time.Second, MaxDelay: 30 * time.Second}
		a, now := &model.Allocation{}, modeltest.Epoch
		for i, seconds := range want {
			if i == 6 { // this one runs for longer than the longest delay
				now = now.Add(time.Hour)
			}
			at, eligible := a.RescheduleAfter(policy, now)
			must.True(t, eligible)
			must.Eq(t, seconds*time.Second, at.Sub(now), must.Sprint(function, i))
			a, now = &model.Allocation{RescheduleTracker: a.Rescheduled(policy, now, at)}, at
		}
		must.Len(t, 6, a.Reschedules())
	}
}

func TestAttemptsCountWithinTheInterval(t *testing.T) {
	policy, now := &model.ReschedulePolicy{Attempts: 1, Interval: time.Hour}, modeltest.Epoch
	a := &model.Allocation{RescheduleTracker: new(model.Allocation).Rescheduled(policy, now, now)}
	_, eligible := a.RescheduleAfter(policy, now.Add(59*time.Minute))
	must.False(t, eligible)
	_, eligible = a.RescheduleAfter(policy, now.Add(61*time.Minute))
	must.True(t, eligible)
}
