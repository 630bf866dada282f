package telemetry

import (
	"slices"
	"strings"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"

	"github.com/drover-sched/drover/internal/model"
)

// Labels tell the series of one name apart. Their order counts: statsd has no labels, and adds the values to the name.
type Labels []metrics.Label

// With returns the labels and one more, unless the name is taken.
func (l Labels) With(name, value string) Labels {
	if slices.ContainsFunc(l, func(have metrics.Label) bool { return have.Name == name }) {
		return l
	}
	return append(slices.Clip(l), metrics.Label{Name: name, Value: value})
}

// WithParent adds the labels of a job that another has launched.
func (l Labels) WithParent(job *model.Job) Labels {
	if job.ParentID == "" {
		return l
	}
	l = l.With("parent_id", job.ParentID)
	for _, kind := range []string{"dispatch", "periodic"} {
		if launch, ok := strings.CutPrefix(job.ID, job.ParentID+"/"+kind+"-"); ok {
			l = l.With(kind+"_id", launch)
		}
	}
	return l
}

func (l Labels) byName() map[string]string {
	values := make(map[string]string, len(l))
	for _, label := range l {
		values[label.Name] = label.Value
	}
	return values
}

func keyOf(name string) []string { return strings.Split(name, ".") }

// Count adds one to a counter. Here and below, names lack the "nomad." that all series start with.
func Count(name string, labels Labels) {
	metrics.IncrCounterWithLabels(keyOf(name), 1, slices.Clip(labels))
}

// Since records a duration, in milliseconds.
func Since(name string, start time.Time, labels Labels) {
	metrics.MeasureSinceWithLabels(keyOf(name), start, slices.Clip(labels))
}

// Report takes the gauges of one collection, from one goroutine.
type Report struct {
	to *metrics.Metrics
	// intervals is the time since the last collection, in collection intervals.
	intervals float64
}

// Gauge reports how much there is of something now.
func Gauge[N int | int64 | uint64 | float64](r *Report, name string, value N, labels Labels) {
	r.to.SetGaugeWithLabels(keyOf(name), float32(value), slices.Clip(labels))
}

// Accumulate adds a level to a counter once for each collection interval that has passed.
func (r *Report) Accumulate(name string, level float64, labels Labels) {
	r.to.IncrCounterWithLabels(keyOf(name), float32(level*r.intervals), slices.Clip(labels))
}
