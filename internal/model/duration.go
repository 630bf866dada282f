package model

import (
	"encoding/json"
	"time"
)

// textDuration is a duration that HTTP shows as text, such as "15s". It also reads nanoseconds, and "" as zero.
type textDuration time.Duration

func (d textDuration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).String()) }

func (d *textDuration) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*time.Duration)(d))
	}
	if text == "" {
		return nil
	}
	parsed, err := time.ParseDuration(text)
	*d = textDuration(parsed)
	return err
}

// Lifetime is a duration that JSON has as text, which is empty for none, or as nanoseconds.
type Lifetime time.Duration

func (l Lifetime) MarshalJSON() ([]byte, error) {
	if l == 0 {
		return []byte(`""`), nil
	}
	return textDuration(l).MarshalJSON()
}

func (l *Lifetime) UnmarshalJSON(data []byte) error { return (*textDuration)(l).UnmarshalJSON(data) }
