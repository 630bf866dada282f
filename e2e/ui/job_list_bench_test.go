package ui

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/shoenig/test/must"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/e2e/harness"
)

// BenchmarkJobList times, by the browser's clock, a first visit until its rows are painted, and then a search for the oldest job.
// The jobs are services of three allocations, which wait for a node.
func BenchmarkJobList(b *testing.B) {
	const jobs = 10_000
	sharedChromium(b)
	a := harness.Start(b, harness.Options{Server: true})
	var registering errgroup.Group
	registering.SetLimit(16)
	for i := range jobs {
		registering.Go(func() error {
			job := harness.Service(fmt.Sprintf("service-%05d", i), idle)
			job.TaskGroups[0].Count = new(3)
			_, _, err := a.API.Jobs().Register(job, nil)
			return err
		})
	}
	must.NoError(b, registering.Wait())

	var load, search time.Duration
	for b.Loop() {
		tab := newBrowser(b, a) // with an empty cache
		tab.Visit("/ui/jobs")
		load += tab.timeWithRows(50)
		typed := tab.timeWithRows(50)
		tab.Fill("Search jobs", "service-00000")
		search += tab.timeWithRows(1) - typed
		tab.Visit("/v1/status/leader") // ends its queries
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(load.Milliseconds())/float64(b.N), "ms/load")
	b.ReportMetric(float64(search.Milliseconds())/float64(b.N), "ms/search")
}

// timeWithRows waits for a frame that has that many rows, and returns the time since the visit began.
func (b *browser) timeWithRows(rows int) time.Duration {
	ms, err := chromedp.Run(b.ctx, chromedp.Poll[float64](fmt.Sprintf("document.querySelectorAll('tbody tr').length == %d && performance.now()", rows)))
	must.NoError(b.t, err)
	return time.Duration(ms * float64(time.Millisecond))
}
