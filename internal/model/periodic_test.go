package model

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestNextLaunch(t *testing.T) {
	for name, c := range map[string]struct {
		crons       []string
		after, want string
	}{
		"earliest of several":  {[]string{"@daily", "15 * * * *"}, "2026-01-01T10:15:00-05:00", "2026-01-01T11:15:00-05:00"},
		"hour that is skipped": {[]string{"30 2 * * *"}, "2026-03-08T00:00:00-05:00", "2026-03-09T02:30:00-04:00"},
		"hour that repeats":    {[]string{"30 1 * * *"}, "2026-11-01T01:30:00-04:00", "2026-11-01T01:30:00-05:00"},
		"never":                {[]string{"0 0 1 1 * 2020"}, "2026-01-01T00:00:00Z", "0001-01-01T00:00:00Z"},
	} {
		after, err := time.Parse(time.RFC3339, c.after)
		must.NoError(t, err)
		next, ok := (&PeriodicConfig{Enabled: true, Specs: c.crons, TimeZone: "America/New_York"}).Next(after)
		must.Eq(t, c.want, next.Format(time.RFC3339), must.Sprint(name))
		must.Eq(t, !next.IsZero(), ok)
	}
}
