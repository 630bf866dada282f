package telemetry

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	metrics "github.com/hashicorp/go-metrics/compat"
)

// expose writes the registry and a collection's gauges in version 0.0.4 of Prometheus's text format.
func (r *registry) expose(gauges []gauge) []byte {
	all := r.snapshot()
	for _, g := range gauges {
		all[idOf(g.key, g.labels)] = series{kind: gaugeKind, value: float64(g.value)}
	}
	ids := slices.SortedFunc(maps.Keys(all), func(a, b seriesID) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.labels, b.labels))
	})
	var out bytes.Buffer
	for i, id := range ids {
		s := all[id]
		if i == 0 || ids[i-1].name != id.name {
			fmt.Fprintf(&out, "# HELP %[1]s %[1]s\n# TYPE %[1]s %s\n", id.name, s.kind)
		}
		if s.kind == summaryKind {
			writeSummary(&out, id, s)
		} else {
			writeLine(&out, id.name, id.labels, s.value)
		}
	}
	return out.Bytes()
}

func writeSummary(out *bytes.Buffer, id seriesID, s series) {
	slices.SortFunc(s.samples, func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	for _, q := range [...]float64{0.5, 0.9, 0.99} {
		value := math.NaN()
		if n := len(s.samples); n > 0 {
			value = float64(s.samples[int(math.Ceil(q*float64(n)))-1].value)
		}
		writeLine(out, id.name, strings.TrimPrefix(fmt.Sprintf(`%s,quantile="%v"`, id.labels, q), ","), value)
	}
	writeLine(out, id.name+"_sum", id.labels, s.value)
	writeLine(out, id.name+"_count", id.labels, float64(s.count))
}

func writeLine(out *bytes.Buffer, name, labels string, value float64) {
	if labels != "" {
		name += "{" + labels + "}"
	}
	fmt.Fprintf(out, "%s %v\n", name, value)
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// idOf accepts any text. One malformed line would cost Prometheus the whole scrape.
func idOf(key []string, labels []metrics.Label) seriesID {
	named := make([]metrics.Label, len(labels))
	for i, label := range labels {
		named[i] = metrics.Label{Name: Identifier(label.Name), Value: label.Value}
	}
	slices.SortStableFunc(named, func(a, b metrics.Label) int { return cmp.Compare(a.Name, b.Name) })
	named = slices.CompactFunc(named, func(a, b metrics.Label) bool { return a.Name == b.Name })
	pairs := make([]string, len(named))
	for i, label := range named {
		pairs[i] = label.Name + `="` + quoter.Replace(strings.ToValidUTF8(label.Value, "\ufffd")) + `"`
	}
	return seriesID{name: Identifier(strings.Join(key, "_")), labels: strings.Join(pairs, ",")}
}

// Identifier turns text into a name that Prometheus allows, and has not reserved.
func Identifier(text string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, text)
	if name == "" || name[0] == '_' || name[0] <= '9' {
		return "_" + strings.TrimLeft(name, "_")
	}
	return name
}
