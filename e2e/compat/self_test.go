package compat

import (
	"net/http"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
)

func TestMasksHideChanceAndNothingElse(t *testing.T) {
	const a, b = `"0a0a0a0a-0000-0000-0000-000000000000"`, `"0b0b0b0b-0000-0000-0000-000000000000"`
	const named = "0c0c0c0c-0000-0000-0000-000000000000"
	body := func(text string) answer { return answer{Body: text} }
	for _, c := range []struct {
		step          string
		nomad, drover answer
		fields        []string
	}{
		{"GET /", body(`{"X":` + a + `,"At":"2026-01-01T00:00:00Z","ModifyIndex":4}`), body(`{"X":` + b + `,"At":"2027-01-01T00:00:00.5+01:00","ModifyIndex":9}`), nil},
		{"GET /", body(`[{"ID":` + a + `,"Name":"x"},{"ID":` + b + `,"Name":"y"}]`), body(`[{"ID":` + a + `,"Name":"y"},{"ID":` + b + `,"Name":"x"}]`), nil},
		{"GET /", body(`{"X":"` + named + `"}`), body(`{"X":` + b + `}`), []string{"json.X"}},
		{"GET /", body(`{"At":1790000000000000001,"ModifyIndex":4}`), body(`{"At":0,"ModifyIndex":0}`), []string{"json.At", "json.ModifyIndex"}},
		{"GET /", body(`{"A":null,"B":[],"C":null,"Wait":2000000000}`), body(`{"A":[],"B":{},"Wait":2500000000}`), []string{"json.A", "json.B", "json.C", "json.Wait"}},
		{"GET /", body(`["x","y"]`), body(`["x"]`), []string{"json.1"}},
		{"GET /", answer{Code: 404, Header: http.Header{"X": {"1"}}, Body: "gone"}, answer{Code: 403}, []string{"header.X", "status", "text"}},
		{"nomad x", body("ID  Node ID\n1   2\n"), body("ID    Node ID\n333   4\n"), nil},
		{"nomad x", body("ID  Node ID\n\nName = a\nType = b\n"), answer{Code: 1, Body: "ID  Node\n\nName = a\n"}, []string{"columns.ID", "columns.Name", "exit"}},
	} {
		names := map[string]string{"job": named}
		var fields []string
		for _, d := range compare([]step{{text: c.step}}, recording{Names: names, Answers: []answer{c.nomad}}, recording{Names: names, Answers: []answer{c.drover}}) {
			fields = append(fields, d.field)
		}
		test.Eq(t, c.fields, fields, test.Sprint(c.nomad, c.drover))
	}
}

func TestAnAllowanceCoversOnlyItsOwnAndMustBeNeeded(t *testing.T) {
	jobs, nodes := difference{step: step{text: "GET /v1/jobs"}, field: "status"}, difference{step: step{text: "GET /v1/nodes"}, field: "status"}
	needed, stale := allowance{"a", "/v1/jobs", "status"}, allowance{"b", "/v1/nodes", "json"}
	unexplained, unused := explain([]difference{jobs, nodes}, []allowance{needed, stale})
	must.Eq(t, []difference{nodes}, unexplained)
	must.Eq(t, []allowance{stale}, unused)
}
