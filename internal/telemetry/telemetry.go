// Package telemetry gathers an agent's metrics, on go-metrics, and shows or sends them.
//
// Counters and timers are recorded where things happen, by Raft and gossip too.
// Gauges are not kept up: a Source reads them from their owner when somebody asks.
// So an agent that nobody watches does no work for them, and what is gone has none.
package telemetry

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"
)

// collectTimeout bounds a collection, which may have to ask drivers.
const collectTimeout = 5 * time.Second

// Config is how metrics are named, filtered and delivered.
type Config struct {
	Host       string
	HostLabel  bool // puts Host in a label of every series
	HostPrefix bool // without HostLabel, puts it in the names of gauges

	// Allowed and Blocked are prefixes of names. The longest that matches decides, or else AllowOthers.
	Allowed, Blocked []string
	AllowOthers      bool

	// Interval is how long collected gauges are good for, and how often they are sent.
	Interval time.Duration
	// Window is the time that Summary adds counters and timers up over. Retention is how long windows are kept.
	Window, Retention time.Duration

	Prometheus bool
	Push       PushConfig
}

// Source reports the gauges of a part of the agent.
type Source func(context.Context, *Report)

// Telemetry is the metrics of the process.
type Telemetry struct {
	interval time.Duration
	windows  *windows
	totals   *registry // nil unless Prometheus is on
	push     metrics.FanoutSink
	stop     func()

	mu          sync.Mutex // held through a collection, and guards the rest
	sources     []Source
	collector   *metrics.Metrics // leads to collected
	collected   gaugeTrap
	collectedAt time.Time
}

// gauge is one series of a collection.
type gauge struct {
	key    []string
	labels Labels
	value  float32
}

// gaugeTrap keeps gauges, and passes the rest on.
type gaugeTrap struct {
	metrics.MetricSink
	gauges []gauge
}

func (t *gaugeTrap) SetGaugeWithLabels(key []string, value float32, labels []metrics.Label) {
	t.gauges = append(t.gauges, gauge{key, labels, value})
}

// Start makes itself the destination of all that the process records. Stop must follow.
func Start(config Config) (*Telemetry, error) {
	push, err := config.Push.open(config.Host)
	if err != nil {
		return nil, err
	}
	t := &Telemetry{interval: config.Interval, windows: newWindows(config.Window, config.Retention, time.Now), push: push}
	sinks := append(metrics.FanoutSink{t.windows}, push...)
	if config.Prometheus {
		t.totals = newRegistry(time.Now)
		sinks = append(sinks, t.totals)
	}
	naming := &metrics.Config{
		ServiceName: "nomad", TimerGranularity: time.Millisecond,
		HostName: config.Host, EnableHostnameLabel: config.HostLabel, EnableHostname: config.HostPrefix,
		AllowedPrefixes: config.Allowed, BlockedPrefixes: config.Blocked, FilterDefault: config.AllowOthers,
	}
	t.collected.MetricSink = sinks
	if t.collector, err = metrics.New(naming, &t.collected); err != nil {
		return nil, err
	}
	if _, err := metrics.NewGlobal(naming, sinks); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	running.Go(func() {
		for range asked {
			_, _ = os.Stderr.Write(t.windows.dump()) // there is nowhere else to complain
		}
	})
	if len(push) > 0 {
		running.Go(func() { t.keepPushing(ctx) })
	}
	// The sinks stay open: one that has been shut down panics at a late metric.
	t.stop = func() {
		cancel()
		signal.Stop(asked)
		close(asked)
		running.Wait()
	}
	return t, nil
}

// Stop ends the sending of gauges.
func (t *Telemetry) Stop() { t.stop() }

// Add makes a source part of every collection from now on.
func (t *Telemetry) Add(source Source) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sources, t.collectedAt = append(t.sources, source), time.Time{}
}

// gauges collects, unless the last collection is younger than maxAge.
// Anyone may ask for metrics, and that bounds what asking can cost.
func (t *Telemetry) gauges(ctx context.Context, maxAge time.Duration) []gauge {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := &Report{to: t.collector, intervals: 1}
	if !t.collectedAt.IsZero() {
		age := time.Since(t.collectedAt)
		if age < maxAge {
			return t.collected.gauges
		}
		report.intervals = float64(age) / float64(t.interval)
	}
	// Others share the result, so it does not depend on this caller's patience.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), collectTimeout)
	defer cancel()
	t.collected.gauges, t.collectedAt = nil, time.Now()
	t.collector.EmitRuntimeStats()
	for _, source := range t.sources {
		source(ctx, report)
	}
	return t.collected.gauges
}

// Summary is the body of /v1/metrics.
type Summary = metrics.MetricsSummary

// Summary returns the gauges as they are now, and the counters and timers of the last whole window.
func (t *Telemetry) Summary(ctx context.Context) *Summary {
	gauges := t.gauges(ctx, t.interval)
	summary := t.windows.summary()
	for _, g := range gauges {
		summary.Gauges = append(summary.Gauges, metrics.GaugeValue{Name: strings.Join(g.key, "."), Value: g.value, DisplayLabels: g.labels.byName()})
	}
	slices.SortStableFunc(summary.Gauges, func(a, b metrics.GaugeValue) int { return cmp.Compare(a.Name, b.Name) })
	return summary
}

// Prometheus returns all series in its text format, or false if that is switched off.
func (t *Telemetry) Prometheus(ctx context.Context) ([]byte, bool) {
	if t.totals == nil {
		return nil, false
	}
	return t.totals.expose(t.gauges(ctx, t.interval)), true
}
