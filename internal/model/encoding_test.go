package model

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestJSONForms(t *testing.T) {
	node := &Node{SecretID: "hush", DrainStrategy: &DrainStrategy{}}
	state := &TaskState{StartedAt: time.Unix(0, 0).UTC()}
	for want, value := range map[string]any{
		`"SecretID":""`: node, `"Drain":true`: node,
		`"FinishedAt":null`: state, `"StartedAt":"1970-01-01T00:00:00Z"`: state,
	} {
		text, err := json.Marshal(value)
		must.NoError(t, err)
		must.StrContains(t, string(text), want)
	}
	must.StrNotContains(t, fmt.Sprintf("%v %+v %#v", node, node, node), "hush")
}

func TestParseRanges(t *testing.T) {
	for text, want := range map[string][]uint16{" ": nil, "9, 2 - 4,3": {2, 3, 4, 9}, "65534-65535": {65534, 65535}} {
		got, err := ParseRanges(text)
		must.NoError(t, err)
		must.Eq(t, want, got)
	}
	for _, text := range []string{"a", "1,", "3-2", "-1", "65536", "1-2-3"} {
		_, err := ParseRanges(text)
		must.Error(t, err, must.Sprint(text))
	}
}
