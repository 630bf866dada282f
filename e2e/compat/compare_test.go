package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// difference is a field in which the two answers to a step disagree.
type difference struct {
	step          step
	field         string // such as json.TaskGroups.0.Count, header.Vary, status, exit or columns.ID
	nomad, drover string
}

// absent stands for a field that only the other side has.
type absent struct{}

func compare(steps []step, theirs, ours recording) (all []difference) {
	nomad, drover := newMasker(theirs.Names), newMasker(ours.Names)
	for i, s := range steps {
		see := masker.response
		if strings.HasPrefix(s.text, "nomad") {
			see = masker.output
		}
		all = append(all, differences(s, "", see(nomad, theirs.Answers[i]), see(drover, ours.Answers[i]))...)
	}
	return all
}

func differences(s step, field string, nomad, drover any) (all []difference) {
	if lostExit(nomad) {
		return nil
	}
	a, b := members(nomad), members(drover)
	if a == nil || b == nil || kind(nomad) != kind(drover) {
		if show(nomad) == show(drover) || varies(s, field, nomad, drover) {
			return nil
		}
		return []difference{{s, field, show(nomad), show(drover)}}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		all = append(all, differences(s, strings.TrimPrefix(field+"."+key, "."), member(a, key), member(b, key))...)
	}
	return all
}

// lostExit recognises the event of a task whose exit status Nomad failed to get, as it now and then does after a kill.
func lostExit(event any) bool {
	return strings.HasPrefix(fieldOf(event, "Message"), "executor: error waiting on process")
}

// members returns those of an object or a list, and nil for anything else.
func members(value any) map[string]any {
	items, isList := value.([]any)
	if !isList {
		object, _ := value.(map[string]any)
		return object
	}
	numbered := map[string]any{}
	for i, item := range items {
		numbered[fmt.Sprint(i)] = item
	}
	return numbered
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}

func kind(value any) string { return fmt.Sprintf("%T", value) }

func show(value any) string {
	if kind(value) == kind(absent{}) {
		return "nothing"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

var patterns = map[string]*regexp.Regexp{}

func matches(pattern, text string) bool {
	if patterns[pattern] == nil {
		patterns[pattern] = regexp.MustCompile(pattern)
	}
	return patterns[pattern].MatchString(text)
}

// The ways in which a field can vary, given its two kinds.
func inValue(a, b string) bool    { return a == b }
func inPresence(a, b string) bool { return a == kind(absent{}) || b == kind(absent{}) }

// varies reports whether two runs of one binary may disagree as these values do.
func varies(s step, field string, nomad, drover any) bool {
	return slices.ContainsFunc(variable, func(v variation) bool {
		return matches(v.step, s.text) && matches(v.field, field) && v.how(kind(nomad), kind(drover))
	})
}

// explain returns the differences that nothing allows, and the allowances that no difference needs.
func explain(all []difference, allowances []allowance) (unexplained []difference, unused []allowance) {
	covers := func(a allowance, d difference) bool { return matches(a.step, d.step.text) && matches(a.field, d.field) }
	for _, d := range all {
		if !slices.ContainsFunc(allowances, func(a allowance) bool { return covers(a, d) }) {
			unexplained = append(unexplained, d)
		}
	}
	for _, a := range allowances {
		if !slices.ContainsFunc(all, func(d difference) bool { return covers(a, d) }) {
			unused = append(unused, a)
		}
	}
	return unexplained, unused
}

// report shows each difference once, at the first step that has it.
func report(all []difference) string {
	gist := func(d difference) string {
		if d.field == "status" || d.field == "exit" {
			return d.step.place
		}
		return fmt.Sprintf("%s %.20s %.20s", d.field[strings.LastIndex(d.field, ".")+1:], d.nomad, d.drover)
	}
	counts := map[string]int{}
	for _, d := range all {
		counts[gist(d)]++
	}
	var text strings.Builder
	var last step
	for _, d := range all {
		count := counts[gist(d)]
		if count == 0 {
			continue
		}
		delete(counts, gist(d))
		if d.step != last {
			last = d.step
			fmt.Fprintf(&text, "%s: %.120s\n", last.place, last.text)
		}
		fmt.Fprintf(&text, "  %s (%d×): Nomad %.250s, Drover %.250s\n", d.field, count, d.nomad, d.drover)
	}
	return text.String()
}
