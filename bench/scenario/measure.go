package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/drover-sched/drover/bench/agent"
	"github.com/drover-sched/drover/bench/report"
)

const (
	pollEvery   = 10 * time.Millisecond
	sampleEvery = 100 * time.Millisecond
	showEvery   = 5 * time.Second
)

// errLimit ends work that has run out of time or memory.
var errLimit = errors.New("stopped at the limit")

// work is something that a trial waits for. It is over when act has returned and done has reached want.
type work struct {
	doing string // what done counts
	want  int
	done  func() int
	act   func(context.Context) error // may be nil
}

// prepare does work that is not measured.
func (t *trial) prepare(ctx context.Context, works ...work) error {
	for _, w := range works {
		if samples, err := t.follow(ctx, w); err != nil {
			return fmt.Errorf("%d of %d %s: %w", samples[len(samples)-1].Done, w.want, w.doing, err)
		}
	}
	return nil
}

// measure does the work that the trial is about, and fills in the result. Meeting a limit is a result too.
func (t *trial) measure(ctx context.Context, w work) error {
	finishProfiles := func() error { return nil }
	if t.Profile {
		finishProfiles = t.startProfiles(ctx)
	}
	t.user.trouble.Take() // that of the preparations
	before, ownBefore := t.usage(), agent.UsageOf(os.Getpid())
	samples, err := t.follow(ctx, w)
	after, own := t.usage(), agent.UsageOf(os.Getpid())

	r, last := t.result, samples[len(samples)-1]
	r.Counting, r.Want, r.Samples, r.Done, r.Wall = w.doing, w.want, samples, last.Done, last.At
	r.CPU, r.DriverCPU, r.Peak = after.CPU-before.CPU, own.CPU-ownBefore.CPU, after.Peak
	for _, sample := range samples {
		r.Peak = max(r.Peak, sample.Memory)
	}
	r.Trouble = t.user.trouble.Take()
	if errors.Is(err, errLimit) {
		r.Stopped, err = err.Error(), nil
	}
	return errors.Join(err, finishProfiles())
}

// follow does work within the limits, shows its progress, and returns that, of which there is always some.
func (t *trial) follow(ctx context.Context, w work) ([]report.Sample, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Limit, fmt.Errorf("%w of %v", errLimit, t.Limit))
	began := time.Now()
	var samples []report.Sample
	var now report.Sample
	sample := func() {
		now = report.Sample{Done: w.done(), At: time.Since(began), Memory: t.usage().Memory}
		samples = append(samples, now)
	}

	sample()
	acted := make(chan error, 1)
	go func() {
		defer close(acted)
		if w.act != nil {
			acted <- w.act(ctx)
		}
	}()
	defer func() {
		cancel()
		<-acted
	}()

	var err error
	var shown time.Duration
	for acting := acted; err == nil && (acting != nil || w.done() < w.want); {
		select {
		case err = <-acting:
			acting = nil
		case <-time.After(max(pollEvery, time.Since(began)/500)): // counting is not free
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if time.Since(began)-now.At >= max(sampleEvery, now.At/100) {
			sample()
			err = cmp.Or(t.overstepped(now), err)
		}
		if now.At-shown >= showEvery {
			shown = now.At
			t.show(w, now)
		}
	}
	sample()
	t.show(w, now)
	return samples, err
}

func (t *trial) overstepped(now report.Sample) error {
	if now.Memory > t.Memory {
		return fmt.Errorf("%w of %s", errLimit, report.Bytes(t.Memory))
	}
	if t.client != nil {
		return cmp.Or(t.client.Fault(), t.server.Fault())
	}
	return t.server.Fault()
}

func (t *trial) show(w work, now report.Sample) {
	fmt.Fprintf(t.Progress, "%s, %s: %s of %s %s after %s, in %s\n", t.result.Case, t.result.Side,
		report.Count(now.Done), report.Count(w.want), w.doing, report.Duration(now.At), report.Bytes(now.Memory))
}
