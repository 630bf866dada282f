package telemetry

import (
	"maps"
	"slices"
	"sync"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"
)

const (
	// expiry is how long a series of something that may have gone outlives its last change. Quantiles look as far back.
	expiry = time.Minute
	// samplesKept bounds the latest samples of a series, which its quantiles come from.
	samplesKept = 256
)

// kind is a type of Prometheus.
type kind string

const (
	gaugeKind   kind = "gauge"
	counterKind kind = "counter"
	summaryKind kind = "summary"
)

// seriesID is a series as Prometheus writes it.
type seriesID struct{ name, labels string }

type series struct {
	kind    kind
	value   float64 // a gauge's last, and the sum of the others
	count   uint64
	samples []sample // a ring
	changed time.Time
	lasting bool // it counts for the whole agent, and never expires
}

type sample struct {
	value float32
	at    time.Time
}

// registry is the sink that keeps running totals, which Prometheus wants in place of windows.
// It stands in for Prometheus's client library, whose initialisers every command and supervisor would pay for.
type registry struct {
	metrics.MetricSink // for the calls that go-metrics never makes, and for points, which Prometheus lacks
	now                func() time.Time

	mu     sync.Mutex // guards the rest
	series map[seriesID]*series
	swept  time.Time
}

func newRegistry(now func() time.Time) *registry {
	return &registry{MetricSink: &metrics.BlackholeSink{}, now: now, series: map[seriesID]*series{}}
}

func (r *registry) SetGaugeWithLabels(key []string, value float32, labels []metrics.Label) {
	r.record(gaugeKind, key, value, labels)
}

func (r *registry) IncrCounterWithLabels(key []string, value float32, labels []metrics.Label) {
	r.record(counterKind, key, value, labels)
}

func (r *registry) AddSampleWithLabels(key []string, value float32, labels []metrics.Label) {
	r.record(summaryKind, key, value, labels)
}

func (r *registry) record(k kind, key []string, value float32, labels []metrics.Label) {
	id, now := idOf(key, labels), r.now()
	r.mu.Lock()
	defer r.mu.Unlock()
	s, ok := r.series[id]
	if !ok {
		particular := slices.ContainsFunc(labels, func(l metrics.Label) bool { return l.Name != "host" })
		s = &series{kind: k, lasting: k != gaugeKind && !particular}
		r.series[id] = s
	}
	switch k {
	case gaugeKind:
		s.value = 0
	case summaryKind:
		if len(s.samples) < samplesKept {
			s.samples = append(s.samples, sample{value, now})
		} else {
			s.samples[s.count%samplesKept] = sample{value, now}
		}
		s.count++
	case counterKind:
	}
	s.value, s.changed = s.value+float64(value), now
	if now.Sub(r.swept) > expiry { // nobody may ever come to read
		r.sweep(now)
	}
}

func (r *registry) sweep(now time.Time) {
	r.swept = now
	maps.DeleteFunc(r.series, func(_ seriesID, s *series) bool { return !s.lasting && now.Sub(s.changed) > expiry })
}

// snapshot copies the series that are current, with their recent samples only.
func (r *registry) snapshot() map[seriesID]series {
	now := r.now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep(now)
	all := make(map[seriesID]series, len(r.series))
	for id, s := range r.series {
		copied := *s
		copied.samples = slices.DeleteFunc(slices.Clone(s.samples), func(s sample) bool { return now.Sub(s.at) > expiry })
		all[id] = copied
	}
	return all
}
