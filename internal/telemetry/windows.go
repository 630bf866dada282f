package telemetry

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"
)

// windows is the sink that adds series up over spans of time, for /v1/metrics. A write records a dozen
// values, and go-metrics' own sink formats the name of each anew, which was a tenth of the write's cost.
type windows struct {
	metrics.MetricSink // for the calls that go-metrics never makes, and for points, which nothing records
	length             time.Duration
	kept               int
	now                func() time.Time

	mu     sync.Mutex // guards the rest
	recent []window   // oldest first; the last is still filling
	id     []byte     // scratch
}

type window struct {
	began   time.Time
	tallies map[string]*tally
}

// tally is one series in one window.
type tally struct {
	kind   kind
	name   string
	labels Labels
	last   float32
	metrics.AggregateSample
}

func newWindows(length, retention time.Duration, now func() time.Time) *windows {
	return &windows{MetricSink: &metrics.BlackholeSink{}, length: length, kept: max(2, int(retention/length)), now: now}
}

func (w *windows) SetGaugeWithLabels(key []string, value float32, labels []metrics.Label) {
	w.record(gaugeKind, key, value, labels)
}

func (w *windows) IncrCounterWithLabels(key []string, value float32, labels []metrics.Label) {
	w.record(counterKind, key, value, labels)
}

func (w *windows) AddSampleWithLabels(key []string, value float32, labels []metrics.Label) {
	w.record(summaryKind, key, value, labels)
}

func (w *windows) record(k kind, key []string, value float32, labels []metrics.Label) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.id = append(w.id[:0], k...)
	for _, part := range key {
		w.id = append(append(w.id, '.'), part...)
	}
	for _, label := range labels {
		w.id = append(append(append(append(w.id, 0), label.Name...), 0), label.Value...)
	}

	tallies := w.current().tallies
	t, ok := tallies[string(w.id)]
	if !ok {
		t = &tally{kind: k, name: strings.ReplaceAll(strings.Join(key, "."), " ", "_"), labels: slices.Clone(labels)}
		tallies[string(w.id)] = t
	}
	t.last = value
	t.Ingest(float64(value), w.length.Seconds())
}

// current returns the window that is filling, which it opens if the last has ended.
func (w *windows) current() window {
	began := w.now().Truncate(w.length)
	if len(w.recent) == 0 || !w.recent[len(w.recent)-1].began.Equal(began) {
		w.recent = append(w.recent, window{began, map[string]*tally{}})
		w.recent = slices.Delete(w.recent, 0, max(0, len(w.recent)-w.kept))
	}
	return w.recent[len(w.recent)-1]
}

func (w window) sorted() (tallies []tally) {
	for _, id := range slices.Sorted(maps.Keys(w.tallies)) {
		tallies = append(tallies, *w.tallies[id])
	}
	return tallies
}

// summary shows the last whole window, or the first while that is filling.
func (w *windows) summary() *Summary {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current()
	shown := w.recent[max(0, len(w.recent)-2)]
	s := &Summary{
		Timestamp: shown.began.Round(time.Second).UTC().String(),
		Gauges:    []metrics.GaugeValue{}, Points: []metrics.PointValue{}, Counters: []metrics.SampledValue{}, Samples: []metrics.SampledValue{},
	}
	for _, t := range shown.sorted() {
		sampled := metrics.SampledValue{
			Name: t.name, DisplayLabels: t.labels.byName(), AggregateSample: &t.AggregateSample, Mean: t.Mean(), Stddev: t.Stddev(),
		}
		switch t.kind {
		case gaugeKind:
			s.Gauges = append(s.Gauges, metrics.GaugeValue{Name: t.name, Value: t.last, DisplayLabels: sampled.DisplayLabels})
		case counterKind:
			s.Counters = append(s.Counters, sampled)
		case summaryKind:
			s.Samples = append(s.Samples, sampled)
		}
	}
	return s
}

// dump lists the whole windows that are kept, a line for each series, in the form of go-metrics.
func (w *windows) dump() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current()
	var out bytes.Buffer
	for _, whole := range w.recent[:len(w.recent)-1] {
		for _, t := range whole.sorted() {
			name := t.name
			for _, label := range plainLabels(t.labels) {
				name += "." + label.Value
			}
			switch t.kind {
			case gaugeKind:
				fmt.Fprintf(&out, "[%v][G] '%s': %0.3f\n", whole.began, name, t.last)
			case counterKind:
				fmt.Fprintf(&out, "[%v][C] '%s': %s\n", whole.began, name, &t.AggregateSample)
			case summaryKind:
				fmt.Fprintf(&out, "[%v][S] '%s': %s\n", whole.began, name, &t.AggregateSample)
			}
		}
	}
	return out.Bytes()
}
