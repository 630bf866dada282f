package config

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/drover-sched/drover/internal/document"
)

// Duration is a length of time that JSON shows in nanoseconds.
type Duration time.Duration

// Value returns the length of time.
func (d Duration) Value() time.Duration { return time.Duration(d) }

func (d *Duration) parse(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil {
		return fmt.Errorf(`%q is not a duration, which needs a unit, as in "30s" or "1h15m"`, text)
	}
	if parsed < 0 {
		return fmt.Errorf("%q is negative", text)
	}
	*d = Duration(parsed)
	return nil
}

// DurationText is a length of time that JSON shows as it was written.
type DurationText string

// Value returns the length of time, or zero if it is unset.
func (d DurationText) Value() time.Duration {
	parsed, _ := time.ParseDuration(string(d)) // checked when it was decoded
	return parsed
}

// Or returns the length of time, which may be zero, or the fallback if it is unset.
func (d DurationText) Or(fallback time.Duration) time.Duration {
	if d == "" {
		return fallback
	}
	return d.Value()
}

func (d *DurationText) parse(text string) error {
	*d = DurationText(text)
	return new(Duration).parse(text)
}

// Size is a number of bytes as it was written, such as "1M" or "2 GiB".
type Size string

// Bytes returns the number of bytes, or zero if it is unset.
func (s Size) Bytes() int64 {
	n, _ := ParseSize(string(s)) // checked when it was decoded
	return n
}

func (s *Size) parse(text string) error {
	*s = Size(text)
	if _, ok := ParseSize(text); !ok {
		return fmt.Errorf(`%q is not a size, such as "512KB" or "1GiB"`, text)
	}
	return nil
}

// ParseSize reads a number of bytes, with a decimal or binary unit or none.
func ParseSize(text string) (int64, bool) {
	text = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "b")
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	prefix, binary := strings.CutSuffix(text[len(number):], "i")
	base, power := 1000.0, 0
	if binary {
		base = 1024
	}
	if prefix != "" {
		power = 1 + strings.Index("kmgtpe", prefix)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	n *= math.Pow(base, float64(power))
	if err != nil || len(prefix) > 1 || prefix != "" && power == 0 || n < 0 || n >= math.MaxInt64 {
		return 0, false
	}
	return int64(n), true
}

// Secret is text that is neither printed nor encoded.
type Secret string

// String tells only whether the secret is set.
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "<redacted>"
}

// MarshalText implements encoding.TextMarshaler.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Freeform is a block whose keys are another component's business.
type Freeform struct{ value *document.Node }

// MarshalJSON implements json.Marshaler.
func (f Freeform) MarshalJSON() ([]byte, error) { return json.Marshal(f.value.Plain()) }
