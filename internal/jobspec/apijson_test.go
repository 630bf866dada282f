package jobspec

import (
	"strings"
	"testing"

	"github.com/shoenig/test/must"
)

func TestAPIJSONRoundTrip(t *testing.T) {
	job := mustParse(t, source(everything()))
	firstTask(job).Config["numbers"] = []any{9007199254740993, 0.5, nil, map[string]any{"n": 1}}
	job.Payload = []byte("hi")
	for _, form := range []any{job, map[string]any{"Job": job, "Unknown": []any{nil}}} {
		result, err := ParseAPIJSON(File{Body: []byte("\ufeff" + toJSON(t, form))})
		must.NoError(t, err)
		must.Eq(t, job, result.Job)
		must.Eq(t, "json", result.Submission.Format)
		must.StrContains(t, strings.Join(result.Warnings, "\n"), `"policies" has no effect`)
	}
}

func TestAPIJSONDoesNotWarnOfRetiredKeysAtZero(t *testing.T) {
	result, err := ParseAPIJSON(file("j", `{"TaskGroups": [{"Tasks": [{"Vault": {"Policies": null}}]}]}`))
	must.NoError(t, err)
	must.SliceEmpty(t, result.Warnings)
}

var apiMistakeCases = map[string]string{
	``:                                   "j:1,1-2: Invalid JSON",
	`{"ID": "a", ; }`:                    "j:2,1-2: Invalid JSON",
	`{"ID": "a"} ; {}`:                   "j:2,1-2: Invalid JSON",
	`[]`:                                 "an object is required",
	`null`:                               "Missing job",
	`{"job": {"name": {}}}`:              "a string is required",
	`{"job": {"web": {}}}`:               "leave out -json",
	`{"ID": "a", ; "priority": "1"}`:     "j:2,13-14: Unsuitable value type; Unsuitable value for Priority",
	`{"Job": {"TaskGroups": [ ; null]}}`: "j:2,1-2: Null element; TaskGroups",
	`{"TaskGroups": [{"Volumes": {"v": null}}]}`:              "Null element; Volumes",
	`{"TaskGroups": [{"Tasks": [{"Config": {"n": 1e999}}]}]}`: "a smaller number",
	strings.Repeat("[", 201):                                  "200 levels",
}

func TestAPIJSONMistakes(t *testing.T) {
	for text, want := range apiMistakeCases {
		_, err := ParseAPIJSON(file("j", text))
		must.ErrorContains(t, err, want, must.Sprint(text))
	}
}
