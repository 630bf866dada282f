package cmd

import (
	"fmt"
	"strings"
	"time"
)

const shortIDLength = 8

// Detail holds -verbose, and shows values in the form that it asks for.
type Detail struct{ Verbose bool }

// ID shortens a UUID, unless verbose.
func (d Detail) ID(id string) string {
	if d.Verbose || len(id) <= shortIDLength {
		return id
	}
	return id[:shortIDLength]
}

// When shows a time in Unix nanoseconds as an age, or exactly if verbose.
func (d Detail) When(unixNano int64) string {
	if d.Verbose {
		return Time(time.Unix(0, unixNano))
	}
	return Relative(time.Unix(0, unixNano), time.Now())
}

// Time shows a time to the second. An unset time is empty.
func Time(t time.Time) string {
	if t.Unix() < 1 {
		return ""
	}
	return t.Format(time.RFC3339)
}

// Relative shows t as seen from now in at most two units, such as "3h5m ago" or "10s from now".
// An unset time is empty.
func Relative(t, now time.Time) string {
	if t.Unix() < 1 {
		return ""
	}
	left, suffix := now.Sub(t).Round(time.Second), " ago"
	if left < 0 {
		left, suffix = -left, " from now"
	}
	const day = 24 * time.Hour
	units := []struct {
		size time.Duration
		name string
	}{{365 * day, "y"}, {30 * day, "mo"}, {day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}

	var parts []string
	for _, unit := range units {
		if left >= unit.size && len(parts) < 2 {
			parts = append(parts, fmt.Sprintf("%d%s", left/unit.size, unit.name))
			left %= unit.size
		}
	}
	if len(parts) == 0 {
		return "0s ago"
	}
	return strings.Join(parts, "") + suffix
}

// MiB is the unit in which the API gives memory and disk.
const MiB = 1 << 20

// Bytes shows a size in binary units, such as "1.5 MiB" or "300 MiB".
func Bytes[N int | int64 | uint64](n N) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	if size < 9.95 && units[0] != "B" {
		return fmt.Sprintf("%.1f %s", size, units[0])
	}
	return fmt.Sprintf("%.0f %s", size, units[0])
}

// Value reads one of the api module's optional fields, giving the zero value for an absent one.
func Value[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}
