package vault

import (
	"context"
	"time"

	"github.com/drover-sched/drover/internal/pause"
)

const (
	// minPause spaces the requests about one lease, however short it is.
	minPause = 250 * time.Millisecond
	maxPause = 15 * time.Second
)

// Backoff returns the pause after so many failures in a row.
func Backoff(failures int) time.Duration { return min(minPause<<min(failures, 8), maxPause) }

// Lease is how long a token or a secret is good for.
type Lease struct {
	Start time.Time
	// Length is zero if there is no end.
	Length time.Duration
	// First is the Length before any renewal.
	First     time.Duration
	Renewable bool
}

func newLease(start time.Time, seconds int, renewable bool) Lease {
	length := time.Duration(seconds) * time.Second
	return Lease{Start: start, Length: length, First: length, Renewable: renewable}
}

// Expired reports whether the lease has run out.
func (l Lease) Expired(now time.Time) bool { return l.Length > 0 && !now.Before(l.Start.Add(l.Length)) }

// due is when to renew the lease, or else to replace it.
func (l Lease) due() time.Time {
	if l.Renewable {
		return l.Start.Add(l.Length / 2)
	}
	return l.Start.Add(l.Length / 10 * 9)
}

// renewed returns the lease after a renewal. One that Vault cuts well short has met its max_ttl, and is not worth another.
func (l Lease) renewed(now time.Time, seconds int) Lease {
	l.Start, l.Length = now, max(time.Duration(seconds)*time.Second, minPause)
	l.Renewable = l.Length >= l.First/3
	return l
}

// hold renews a lease for as long as that is possible, and returns when it is to be replaced or ctx ends.
// It tries on through an outage until the lease runs out. A word on early brings a renewal forward.
// The error is that of the last renewal.
func (l Lease) hold(ctx context.Context, early <-chan struct{}, renew func(Lease) (Lease, error)) (err error) {
	for failures := 0; ; {
		var due <-chan time.Time
		if err != nil {
			due = time.After(min(Backoff(failures), l.Length/8))
		} else if l.Length > 0 {
			due = time.After(time.Until(l.due()))
		}
		if !l.Renewable {
			early = nil
		}
		select {
		case <-due:
		case <-early:
		case <-ctx.Done():
		}
		if !pause.For(ctx, minPause) || !l.Renewable || l.Expired(time.Now()) {
			return err
		}
		var next Lease
		switch next, err = renew(l); {
		case err == nil:
			l, failures = next, 0
		case Outage(err):
			failures++
		default:
			return err
		}
	}
}
