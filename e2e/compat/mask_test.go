package compat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// masker hides what differs between any two runs. A value that the scenario
// named becomes that name, so an ID in the wrong field is still a difference.
type masker struct{ names *strings.Replacer }

func newMasker(names map[string]string) masker {
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(names[b])-len(names[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(names), longestFirst) {
		if len(names[name]) >= 8 { // shorter ones are indexes, which any text may hold
			pairs = append(pairs, names[name], "<"+name+">")
		}
	}
	return masker{strings.NewReplacer(pairs...)}
}

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func isUUID(text string) bool { return text != "" && uuidPattern.FindString(text) == text }

var textMasks = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{uuidPattern, "<id>"},
	{regexp.MustCompile(`2\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?`), "<time>"},
	{regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`), "<jwt>"},
	{regexp.MustCompile(`\b[12]\d{9}(\d{9})?\b`), "<time>"},
	{regexp.MustCompile(`\b([0-9a-f]{8}|[0-9a-f]{32})\b`), "<id>"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "<address>"},
	{regexp.MustCompile(`\b\d+\.<`), "<index>.<"}, // a page's token
}

func (m masker) text(text string) string {
	text = m.names.Replace(text)
	for _, t := range textMasks {
		text = t.pattern.ReplaceAllString(text, t.mask)
	}
	return text
}

// number masks times and Raft indexes, but not their absence, and drops the digits that depend on the order of a sum.
func (m masker) number(key string, n json.Number) any {
	value, _ := n.Float64()
	inSeconds := value > 1.5e9 && value < 3e9 && matches(`Time|At$|^(exp|iat|nbf)$`, key) && math.Mod(value, 1e6) != 0 // a duration is round
	switch {
	case value > 0 && strings.HasSuffix(key, "Index"):
		return "<index>"
	case value > 1.5e18 || inSeconds:
		return "<time>"
	case math.Abs(value) < 1:
		return math.Round(value*1e9) / 1e9
	}
	return value
}

func (m masker) value(key string, value any) any {
	switch value := value.(type) {
	case string:
		return m.text(value)
	case json.Number:
		return m.number(key, value)
	case map[string]any:
		masked := map[string]any{}
		for key, item := range value {
			masked[m.text(key)] = m.value(key, item)
		}
		return masked
	case []any:
		if slices.Contains([]string{"Gauges", "Counters", "Samples"}, key) {
			return series(value)
		}
		if len(value) > 0 && !slices.ContainsFunc(value, lacksUUID) {
			return m.byIdentity(value)
		}
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = m.value(key, item)
		}
		return masked
	}
	return value
}

// series keys metrics by name, and keeps of each the names of its fields, and of the labels that it always has.
func series(items []any) map[string]any {
	shapes := map[string]any{}
	for _, item := range items {
		name, fields := fieldOf(item, "Name"), members(item)
		shape := fmt.Sprint(slices.Sorted(maps.Keys(fields)), slices.Sorted(maps.Keys(members(fields["Labels"]))))
		if known, ok := shapes[name].(string); !ok || len(shape) < len(known) {
			shapes[name] = shape
		}
	}
	return shapes
}

func fieldOf(item any, key string) string {
	if object, _ := item.(map[string]any); object[key] != nil {
		return fmt.Sprint(object[key])
	}
	return ""
}

func lacksUUID(item any) bool {
	return !uuidPattern.MatchString(fieldOf(item, "ID") + fieldOf(item, "AccessorID") + fieldOf(item, "KeyID"))
}

// byIdentity keys a list whose order may be that of random IDs by what its items are. Twins are numbered by age.
func (m masker) byIdentity(items []any) map[string]any {
	age := func(item any) string { return fmt.Sprintf("%20s", fieldOf(item, "CreateIndex")) }
	masked := map[string]any{}
	for _, item := range slices.SortedStableFunc(slices.Values(items), func(a, b any) int { return cmp.Compare(age(a), age(b)) }) {
		var parts []string
		for _, key := range []string{"TriggeredBy", "JobID", "Name", "ServiceName"} {
			parts = append(parts, strings.Fields(m.text(fieldOf(item, key)))...)
		}
		key := fmt.Sprint(parts)
		for n := 2; masked[key] != nil; n++ {
			key = fmt.Sprint(append(parts, fmt.Sprint(n)))
		}
		masked[key] = m.value("", item)
	}
	return masked
}

// response is what is compared of an HTTP answer.
func (m masker) response(a answer) map[string]any {
	header := map[string]any{}
	for name, values := range a.Header {
		switch value := strings.Join(values, ", "); name {
		case "Date", "Content-Length": // the second depends on the length of what is masked
		case "X-Nomad-Index":
			header[name] = m.number(name, json.Number(value))
		default:
			header[name] = m.text(value)
		}
	}
	seen := map[string]any{"status": a.Code, "header": header}
	if document, ok := decode(a.Body); ok {
		seen["json"] = m.value("", document)
	} else if a.Code != http.StatusBadRequest && a.Code < http.StatusInternalServerError { // those explain in their own words
		seen["text"] = m.text(a.Body)
	}
	return seen
}

// output is what is compared of a command.
func (m masker) output(a answer) map[string]any {
	if document, ok := decode(a.Body); ok {
		return map[string]any{"exit": a.Code, "json": m.value("", document)}
	}
	return map[string]any{"exit": a.Code, "columns": columns(m.text(a.Body))}
}

var (
	pairPattern    = regexp.MustCompile(`^\s*(\S.*?)\s+=( |$)`)
	gapPattern     = regexp.MustCompile(`\s{2,}`)
	headingPattern = regexp.MustCompile(`^[A-Z][A-Za-z ()/-]*$`)
)

// columns finds the header of each table, and the keys of each list of "key = value" lines.
// Each is known by its first word, and a table that is printed again and again counts once.
func columns(text string) map[string]any {
	found := map[string]any{}
	add := func(sign string, names []string) {
		if len(names) == 0 {
			return
		}
		key, joined := names[0], strings.Join(names, sign)
		for n := 2; found[key] != nil && found[key] != joined; n++ {
			key = fmt.Sprint(names[0], " ", n)
		}
		found[key] = joined
	}
	var keys []string
	for line := range strings.SplitSeq(text+"\n", "\n") {
		if pair := pairPattern.FindStringSubmatch(line); pair != nil {
			keys = append(keys, pair[1])
			continue
		}
		add(" = ", keys)
		keys = nil
		cells := gapPattern.Split(strings.TrimSpace(line), -1)
		if len(cells) > 1 && !slices.ContainsFunc(cells, func(cell string) bool { return !headingPattern.MatchString(cell) }) {
			add(" | ", cells)
		}
	}
	return found
}
