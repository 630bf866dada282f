package model

import (
	"errors"
	"slices"
	"time"
	_ "time/tzdata" // every server must agree on a zone, whatever its host has installed

	"github.com/hashicorp/cronexpr"
)

// periodicCron is the only SpecType.
const periodicCron = "cron"

// Next returns the first launch that is later than after, in the job's time zone.
// It returns false if there is none, or if the block is disabled or invalid.
func (p *PeriodicConfig) Next(after time.Time) (time.Time, bool) {
	zone, err := time.LoadLocation(p.TimeZone)
	if err != nil || !p.Enabled {
		return time.Time{}, false
	}
	var launches []time.Time
	for _, spec := range p.crons() {
		if next, err := nextMatch(spec, after.In(zone)); err == nil && next.After(after) {
			launches = append(launches, next)
		}
	}
	if len(launches) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(launches, time.Time.Compare), true
}

func (p *PeriodicConfig) crons() []string {
	if p.Spec != "" {
		return append([]string{p.Spec}, p.Specs...)
	}
	return p.Specs
}

// nextMatch returns the zero time if the expression never matches again.
func nextMatch(spec string, after time.Time) (next time.Time, err error) {
	// The library accepts some expressions, such as a falling range, that it then panics on.
	defer func() {
		if recover() != nil {
			next, err = time.Time{}, errUnusableCron
		}
	}()
	expression, err := cronexpr.Parse(spec)
	if err != nil {
		return time.Time{}, err
	}
	return expression.Next(after), nil
}

var errUnusableCron = errors.New("a field matches no value")

func (p *PeriodicConfig) validate() (problems Problems) {
	if !p.Enabled {
		return nil
	}
	problems.addIf(p.Spec != "" && len(p.Specs) > 0, "Only cron or crons may be used")
	problems.addIf(len(p.crons()) == 0, "Must specify a spec")
	_, err := time.LoadLocation(p.TimeZone)
	problems.addIf(err != nil, "Invalid time zone %q: %v", p.TimeZone, err)
	if p.SpecType != periodicCron {
		problems.add("Unknown periodic specification type %q", p.SpecType)
		return problems
	}
	for _, spec := range p.crons() {
		_, err := nextMatch(spec, time.Unix(0, 0).UTC())
		problems.addIf(err != nil, "Invalid cron spec %q: %v", spec, err)
	}
	return problems
}
