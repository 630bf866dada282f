package telemetry

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	metrics "github.com/hashicorp/go-metrics/compat"
	"github.com/hashicorp/go-metrics/compat/datadog"
)

// PushConfig names the collectors that metrics are sent to. An empty address is none.
type PushConfig struct {
	Statsd, Statsite, DogStatsd string
	DogStatsdTags               []string
}

func (c PushConfig) open(host string) (sinks metrics.FanoutSink, err error) {
	if c.DogStatsd != "" {
		sink, err := datadog.NewDogStatsdSink(c.DogStatsd, host)
		if err != nil {
			return nil, fmt.Errorf("cannot send metrics to DogStatsD at %s: %w", c.DogStatsd, err)
		}
		sink.SetTags(c.DogStatsdTags)
		sinks = append(sinks, lineSink{sink})
	}
	if c.Statsd != "" {
		sink, err := metrics.NewStatsdSink(c.Statsd)
		if err != nil {
			return nil, fmt.Errorf("cannot send metrics to statsd at %s: %w", c.Statsd, err)
		}
		sinks = append(sinks, lineSink{sink})
	}
	if c.Statsite != "" {
		sink, err := metrics.NewStatsiteSink(c.Statsite)
		if err != nil {
			return nil, fmt.Errorf("cannot send metrics to statsite at %s: %w", c.Statsite, err)
		}
		sinks = append(sinks, lineSink{sink})
	}
	return sinks, nil
}

// keepPushing is the one tick here: a collector that is sent to cannot ask.
func (t *Telemetry) keepPushing(ctx context.Context) {
	ticker := time.NewTicker(t.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		for _, g := range t.gauges(ctx, 0) {
			t.push.SetGaugeWithLabels(g.key, g.value, g.labels)
		}
	}
}

// lineSink guards a protocol that has no quoting, where a job's name could otherwise
// end its line and start a metric of its own. It hands on copies, as some sinks change what they get.
type lineSink struct{ metrics.MetricSink }

func (s lineSink) SetGaugeWithLabels(key []string, value float32, labels []metrics.Label) {
	s.MetricSink.SetGaugeWithLabels(slices.Clone(key), value, plainLabels(labels))
}

func (s lineSink) IncrCounterWithLabels(key []string, value float32, labels []metrics.Label) {
	s.MetricSink.IncrCounterWithLabels(slices.Clone(key), value, plainLabels(labels))
}

func (s lineSink) AddSampleWithLabels(key []string, value float32, labels []metrics.Label) {
	s.MetricSink.AddSampleWithLabels(slices.Clone(key), value, plainLabels(labels))
}

func plainLabels(labels []metrics.Label) []metrics.Label {
	plain := make([]metrics.Label, len(labels))
	for i, label := range labels {
		plain[i] = metrics.Label{Name: strings.Map(plainRune, label.Name), Value: strings.Map(plainRune, label.Value)}
	}
	return plain
}

func plainRune(r rune) rune {
	if !unicode.IsPrint(r) || strings.ContainsRune(" :|,#@", r) {
		return '_'
	}
	return r
}
