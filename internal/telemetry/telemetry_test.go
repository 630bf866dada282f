package telemetry

import (
	"bufio"
	"context"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
)

const awkward = "a\"b\\c\nevil:1|c,#x"

func start(t *testing.T, change func(*Config)) *Telemetry {
	t.Helper()
	config := Config{
		Host: "h", HostLabel: true, AllowOthers: true, Prometheus: true,
		Interval: time.Millisecond, Window: time.Hour, Retention: 2 * time.Hour,
	}
	change(&config)
	m, err := Start(config)
	must.NoError(t, err)
	t.Cleanup(m.Stop)
	m.Add(func(_ context.Context, r *Report) { Gauge(r, "jobs.running", 3, Labels{}.With("job", awkward)) })
	return m
}

func scrape(t *testing.T, m *Telemetry) string {
	t.Helper()
	text, ok := m.Prometheus(t.Context())
	must.True(t, ok)
	return string(text)
}

func TestNamesAndFilters(t *testing.T) {
	const job = `job="a\"b\\c\nevil:1|c,#x"} 3`
	for name, c := range map[string]struct {
		change      func(*Config)
		want, lacks string
	}{
		"default":     {func(*Config) {}, `nomad_jobs_running{host="h",` + job, "nomad_h_"},
		"no host":     {func(c *Config) { c.HostLabel = false }, "nomad_calls 2\n", "host="},
		"host prefix": {func(c *Config) { c.HostLabel, c.HostPrefix = false, true }, "nomad_h_jobs_running{" + job, "nomad_h_calls"},
		"blocked":     {func(c *Config) { c.Blocked = []string{"nomad.jobs"} }, "nomad_calls", "nomad_jobs"},
		"longest":     {func(c *Config) { c.Blocked, c.Allowed = []string{"nomad"}, []string{"nomad.jobs"} }, "nomad_jobs", "nomad_calls"},
		"only":        {func(c *Config) { c.AllowOthers, c.Allowed = false, []string{"nomad.calls"} }, "nomad_calls", "nomad_runtime"},
	} {
		t.Run(name, func(t *testing.T) {
			m := start(t, c.change)
			Count("calls", nil)
			Count("calls", nil)
			text := scrape(t, m)
			must.StrContains(t, text, c.want)
			must.StrNotContains(t, text, c.lacks)
		})
	}
}

func TestSourcesAreAskedOnlyOnDemandAndOnceAnInterval(t *testing.T) {
	m, asked := start(t, func(c *Config) { c.Interval = time.Hour }), 0
	m.Add(func(context.Context, *Report) { asked++ })
	must.Zero(t, asked)
	scrape(t, m)
	summary := m.Summary(t.Context())
	must.One(t, asked)
	must.Eq(t, "nomad.jobs.running", summary.Gauges[0].Name)
	must.Eq(t, map[string]string{"host": "h", "job": awkward}, summary.Gauges[0].DisplayLabels)
}

func TestQuantilesAndExpiry(t *testing.T) {
	now := time.Unix(0, 0)
	r := newRegistry(func() time.Time { return now })
	for i := range 100 {
		r.AddSampleWithLabels([]string{"took"}, float32(100-i), nil)
	}
	r.IncrCounterWithLabels([]string{"restarts"}, 1, Labels{}.With("job", "gone"))
	must.StrContains(t, string(r.expose(nil)), `# TYPE took summary
took{quantile="0.5"} 50
took{quantile="0.9"} 90
took{quantile="0.99"} 99
took_sum 5050
took_count 100
`)
	now = now.Add(expiry + time.Second)
	r.SetGaugeWithLabels([]string{"level"}, 1, nil)
	must.MapLen(t, 2, r.series) // with nobody reading
	text := string(r.expose(nil))
	must.StrNotContains(t, text, "gone")
	must.StrContains(t, text, "took{quantile=\"0.99\"} NaN\ntook_sum 5050\n")
}

func TestAnyTextMakesOneValidLine(t *testing.T) {
	const label = `([a-zA-Z]\w*|_|_[a-zA-Z0-9]\w*)="([^"\\\n]|\\["\\n])*"`
	valid := regexp.MustCompile(`^# HELP \w+ \w+\n# TYPE \w+ gauge\n[a-zA-Z_]\w*\{` + label + `(,` + label + `)?\} 1\n$`)
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{awkward, "\xff", "__name__", "a-b", "a.b", "1", `\`}))
	rapid.Check(t, func(t *rapid.T) {
		labels := Labels{}.With(text.Draw(t, "name"), text.Draw(t, "value")).With(text.Draw(t, "other"), "")
		out := newRegistry(time.Now).expose([]gauge{{key: []string{text.Draw(t, "key")}, labels: labels, value: 1}})
		must.True(t, utf8.Valid(out))
		must.RegexMatch(t, valid, string(out))
	})
	must.Eq(t, `a_b="1"`, idOf(nil, Labels{}.With("a-b", "1").With("a.b", "2")).labels)
}

func TestLabelsOfLaunchedJobs(t *testing.T) {
	must.Nil(t, Labels(nil).WithParent(&model.Job{ID: "p/dispatch-1"}))
	must.Eq(t, Labels{}.With("parent_id", "p").With("periodic_id", "17"), Labels{}.WithParent(&model.Job{ID: "p/periodic-17", ParentID: "p"}))
}

func TestPushing(t *testing.T) {
	deadline := time.Now().Add(time.Minute)
	udp := func() *net.UDPConn {
		conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		must.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		must.NoError(t, conn.SetDeadline(deadline))
		return conn
	}
	statsd, dog := udp(), udp()
	statsite, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	defer statsite.Close()
	start(t, func(c *Config) {
		c.Interval, c.Blocked = 20*time.Millisecond, []string{"nomad.runtime"}
		c.Push = PushConfig{
			Statsd: statsd.LocalAddr().String(), Statsite: statsite.Addr().String(),
			DogStatsd: dog.LocalAddr().String(), DogStatsdTags: []string{"env:test"},
		}
	})
	tcp, err := statsite.Accept()
	must.NoError(t, err)
	defer tcp.Close()
	must.NoError(t, tcp.SetDeadline(deadline))

	const job = `a"b\c_evil_1_c__x`
	for conn, want := range map[io.Reader]string{
		statsd: "nomad.jobs.running." + job + ".h:3.000000|g",
		tcp:    "nomad.jobs.running." + job + ".h:3.000000|g",
		dog:    "nomad.jobs.running:3|g|#env:test,job:" + job + ",host:h",
	} {
		in := bufio.NewReader(conn)
		_, err := in.Peek(1)
		must.NoError(t, err)
		packet, _ := in.Peek(in.Buffered())
		line, _, _ := strings.Cut(string(packet), "\n")
		must.Eq(t, want, line)
	}
}
