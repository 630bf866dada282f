package why

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

const (
	// maxNamed is how many of a kind an explanation names. It counts the rest.
	maxNamed = 5
	// maxLineLength bounds each text, in bytes.
	maxLineLength = 1000
	// maxValueLength bounds a node's value within a text.
	maxValueLength = 100
)

// count returns "1 node" or "2 nodes".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// agree picks the words that agree with a number.
func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// list returns "a, b and c", or the first few and a count of the rest.
func list(items []string) string {
	if len(items) > maxNamed {
		items = append(items[:maxNamed:maxNamed], fmt.Sprintf("%d more", len(items)-maxNamed))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func quoted(names []string) []string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = strconv.Quote(name)
	}
	return shown
}

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }

// tally counts nodes by something that can be said of them.
type tally map[string]int

// byCount returns what was said, the commonest first.
func (t tally) byCount() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) })
}

// String returns `"a" on 2 nodes and "b" on 1 node`.
func (t tally) String() string {
	items := t.byCount()
	for i, item := range first(items, maxNamed) {
		items[i] = item + " on " + count(t[item], "node")
	}
	return list(items)
}

// noteEach adds a line of evidence for each of the commonest.
func (t tally) noteEach(f finding) {
	for _, item := range first(t.byCount(), maxNamed) {
		f.note("On %s, %s", count(t[item], "node"), sentence(item))
	}
}

// sentence ends a text, which may be another program's, with a full stop.
func sentence(text string) string { return strings.TrimRight(text, ". \r\n") + "." }

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// span writes a duration in its two largest units.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	d = max(d, 0).Round(time.Second)
	two := func(major, minor time.Duration, names string) string {
		text := fmt.Sprintf("%d%c", d/major, names[0])
		if rest := d % major / minor; rest > 0 {
			text += fmt.Sprintf("%d%c", rest, names[1])
		}
		return text
	}
	switch {
	case d >= day:
		return two(day, time.Hour, "dh")
	case d >= time.Hour:
		return two(time.Hour, time.Minute, "hm")
	case d >= time.Minute:
		return two(time.Minute, time.Second, "ms")
	}
	return d.String()
}

func (in *inquiry) age(since time.Time) string { return span(in.now.Sub(since)) }

func (in *inquiry) ago(at time.Time) string { return in.age(at) + " ago" }

// until returns "in 12s", or "now" for a time that has come.
func (in *inquiry) until(at time.Time) string {
	if at.Sub(in.now) < time.Second/2 {
		return "now"
	}
	return "in " + span(at.Sub(in.now))
}

func nanos(unix int64) time.Time { return time.Unix(0, unix) }

func short(id string) string { return uuid.Short(id) }

// nameOf names a node, for a caller that may read nodes.
func nameOf(node *model.Node) string {
	return fmt.Sprintf("%s (%s)", clip(node.Name, maxValueLength), short(node.ID))
}

// nodeOf names an allocation's node, as far as the caller may know it.
func (in *inquiry) nodeOf(a *model.Allocation) string {
	if node, ok := in.State.Node(a.NodeID); ok && in.Sight.Nodes {
		return nameOf(node)
	}
	return short(a.NodeID)
}
