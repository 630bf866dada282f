package alarm

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"
)

func TestAlarmsRingOnceAtTheirLatestTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, clock := time.Now(), New[string]()
		clock.Set("moved", began.Add(time.Minute))
		clock.Set("moved", began.Add(time.Hour))
		clock.Set("cleared", began.Add(time.Minute))
		clock.Set("cleared", time.Time{})
		clock.Set("past", began.Add(-time.Hour))
		clock.Set("fails once", began.Add(time.Minute))

		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
		defer cancel()
		rang := map[string][]time.Duration{}
		clock.Run(ctx, func(key string) error {
			if rang[key] = append(rang[key], time.Since(began)); key == "fails once" && len(rang[key]) == 1 {
				return errors.New("no leader")
			}
			return nil
		})
		must.Eq(t, map[string][]time.Duration{
			"moved": {time.Hour}, "past": {0}, "fails once": {time.Minute, time.Minute + retryPause},
		}, rang)
	})
}
