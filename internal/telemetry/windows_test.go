package telemetry

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"
)

func TestWindowsShowWhatTheSinkOfGoMetricsDoes(t *testing.T) {
	const age = 1000 * 24 * time.Hour // so that neither sink's window ends meanwhile
	rapid.Check(t, func(t *rapid.T) {
		ours, theirs := newWindows(age, 2*age, time.Now), metrics.NewInmemSink(age, 2*age)
		both := metrics.FanoutSink{ours, theirs}
		records := []func([]string, float32, []metrics.Label){both.SetGaugeWithLabels, both.IncrCounterWithLabels, both.AddSampleWithLabels}
		for range rapid.IntRange(0, 30).Draw(t, "values") {
			rapid.SampledFrom(records).Draw(t, "kind")(
				keyOf(rapid.SampledFrom([]string{"a.b", "a.c d", "e"}).Draw(t, "name")),
				float32(rapid.IntRange(-5, 100).Draw(t, "value")),
				rapid.SampledFrom([]Labels{nil, Labels{}.With("job", "x"), Labels{}.With("job", "y")}).Draw(t, "labels"),
			)
		}
		shown, err := theirs.DisplayMetrics(nil, nil)
		must.NoError(t, err)
		want, err := json.Marshal(shown)
		must.NoError(t, err)
		got, err := json.Marshal(ours.summary())
		must.NoError(t, err)
		must.EqOp(t, string(want), string(got))
	})
}

func TestOnlyWholeWindowsAreShownAndOldOnesGo(t *testing.T) {
	now := time.Unix(0, 0).UTC()
	w := newWindows(time.Second, 3*time.Second, func() time.Time { return now })
	for i := range 5 {
		now = now.Add(time.Second)
		w.SetGaugeWithLabels([]string{"level"}, float32(i), Labels{}.With("job", "a\nb"))
	}
	must.Eq(t, 3, w.summary().Gauges[0].Value)
	must.Eq(t, []string{
		"[1970-01-01 00:00:03 +0000 UTC][G] 'level.a_b': 2.000",
		"[1970-01-01 00:00:04 +0000 UTC][G] 'level.a_b': 3.000",
	}, strings.Split(strings.TrimSpace(string(w.dump())), "\n"))
}
