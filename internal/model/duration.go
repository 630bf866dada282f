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
