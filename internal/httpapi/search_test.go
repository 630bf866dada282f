package httpapi

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func (c *securedCluster) addBatch(id, more string) {
	c.must(c.management, `PUT /v1/jobs {"Job":{"ID":"`+id+`","Type":"batch",`+more+`"TaskGroups":[{"Name":"g",
		"Tasks":[{"Name":"t","Driver":"docker","Config":{"image":"busybox"}}]}]}}`)
}

func TestSearchesShowOnlyWhatTheCallerMayRead(t *testing.T) {
	c := startSecured(t)
	byPrefix := func(token model.Credential, prefix string) map[op.SearchContext][]string {
		return decoded[op.SearchReply](c, c.must(token, `PUT /v1/search?namespace=* {"Context":"all","Prefix":"`+prefix+`"}`)).Matches
	}
	fuzzy := func(token model.Credential, text string) map[op.SearchContext][]op.FuzzyMatch {
		return decoded[op.FuzzySearchReply](c, c.must(token, `PUT /v1/search/fuzzy?namespace=* {"Context":"all","Text":"`+text+`"}`)).Matches
	}
	all, neighbours := byPrefix(c.management, ""), byPrefix(c.neighbour, "")
	for _, kind := range []op.SearchContext{
		op.SearchJobs, op.SearchAllocs, op.SearchEvals, op.SearchDeployments, op.SearchScalingPolicies,
		op.SearchVariables, op.SearchNamespaces, op.SearchNodes, op.SearchNodePools,
	} {
		test.SliceNotEmpty(t, all[kind], test.Sprint(kind))
		test.SliceEmpty(t, neighbours[kind], test.Sprint(kind))
	}
	must.Eq(t, []string{c.alloc.ID}, byPrefix(c.management, c.alloc.ID[:11])[op.SearchAllocs])
	must.MapNotContainsKey(t, byPrefix(c.management, "web"), op.SearchAllocs)

	lister := c.tokenWith(`namespace "team" { capabilities = ["list-jobs"] }`)
	must.Eq(t, []op.FuzzyMatch{{ID: "true", Scope: []string{"team", "web", "g", "t"}}}, fuzzy(c.management, "RU")[op.SearchCommands])
	must.SliceEmpty(t, fuzzy(lister, "RU")[op.SearchCommands])
	must.Eq(t, []op.FuzzyMatch{{ID: "web", Scope: []string{"team", "web"}}}, fuzzy(lister, "eb")[op.SearchJobs])
	must.SliceEmpty(t, fuzzy(c.neighbour, "eb")[op.SearchJobs])
	must.Eq(t, []string{"nomad/jobs/web"}, byPrefix(c.task, "nomad")[op.SearchVariables])

	c.expect(http.StatusForbidden, "", `PUT /v1/search {"Context":"all"}`)
	c.expect(http.StatusForbidden, c.neighbour, `PUT /v1/search?namespace=team {"Context":"jobs"}`)
	c.expect(http.StatusForbidden, lister, `PUT /v1/search/fuzzy {"Context":"nodes","Text":"no"}`)

	both := `POST /v1/jobs/statuses {"jobs":[{"id":"web","namespace":"team"},{"id":"x","namespace":"other"}]}`
	must.StrContains(t, c.must(c.management, both), c.alloc.ID)
	must.Eq(t, "[]", c.must(c.neighbour, both))
	c.expect(http.StatusForbidden, c.neighbour, `POST /v1/jobs/statuses?namespace=other {"jobs":[{"id":"web","namespace":"team"}]}`)
}

func TestSearchesAreBoundedAndOrdered(t *testing.T) {
	c := startCluster(t, false)
	for i := range 25 {
		c.must("", fmt.Sprintf(`PUT /v1/namespace {"Name":"space-%02d"}`, i))
	}
	fuzzy := func(kind, text string) op.FuzzySearchReply {
		return decoded[op.FuzzySearchReply](c, c.must("", `PUT /v1/search/fuzzy {"Context":"`+kind+`","Text":"`+text+`"}`))
	}
	prefixed := decoded[op.SearchReply](c, c.must("", `PUT /v1/search {"Context":"namespaces","Prefix":"space"}`))
	must.Len(t, 20, prefixed.Matches[op.SearchNamespaces])
	must.True(t, prefixed.Truncations[op.SearchNamespaces])
	must.Len(t, 20, fuzzy("namespaces", "ace").Matches[op.SearchNamespaces])
	must.True(t, fuzzy("namespaces", "ace").Truncations[op.SearchNamespaces])
	must.Eq(t, []op.FuzzyMatch{{ID: "space-24"}}, fuzzy("namespaces", "24").Matches[op.SearchNamespaces])

	for _, id := range []string{"a-box", "box-long", "boxy"} {
		c.addBatch(id, "")
	}
	found := fuzzy("jobs", "box").Matches
	must.Len(t, 3, found[op.SearchImages])
	must.Eq(t, []string{"boxy", "box-long", "a-box"}, []string{found["jobs"][0].ID, found["jobs"][1].ID, found["jobs"][2].ID})

	must.StrContains(t, c.expect(500, "", `PUT /v1/search {"Context":"groups"}`), "context must be one of")
	must.StrContains(t, c.expect(500, "", `PUT /v1/search/fuzzy {"Context":"all","Text":"é"}`), "at least 2 characters, got 1")
}

func TestJobStatusesPageAndBlock(t *testing.T) {
	c := startCluster(t, false)
	c.addBatch("old", "")
	c.addBatch("parent", `"ParameterizedJob":{},`)
	c.must("", `PUT /v1/job/parent/dispatch {}`)
	c.addBatch("new", "")
	walk := func(query string) (ids []string) {
		for token := ""; ; {
			w := c.do("", "GET /v1/jobs/statuses?per_page=1"+query+"&next_token="+token)
			ids = append(ids, decoded[[]op.JobOverview](c, w.Body.String())[0].ID)
			if token = w.Header().Get("X-Nomad-NextToken"); token == "" {
				return ids
			}
		}
	}
	must.Eq(t, []string{"new", "parent", "old"}, walk(""))
	must.Eq(t, []string{"old", "parent", "new"}, walk("&reverse=true"))
	must.Len(t, 4, walk("&include_children=true"))
	must.Eq(t, []string{"old"}, walk("&filter=ID==old"))
	c.expect(http.StatusBadRequest, "", "GET /v1/jobs/statuses?next_token=x")
	c.expect(http.StatusBadRequest, "", `POST /v1/jobs/statuses {"jobs":[]}`)

	index := c.do("", "GET /v1/jobs/statuses").Header().Get("X-Nomad-Index")
	answer := make(chan string)
	go func() {
		answer <- c.do("", `POST /v1/jobs/statuses?index=`+index+` {"jobs":[{"id":"parent"}]}`).Body.String()
	}()
	c.must("", `PUT /v1/job/parent/dispatch {}`)
	must.Eq(t, []model.JobStatus{model.JobPending, model.JobPending}, decoded[[]op.JobOverview](c, <-answer)[0].ChildStatuses)
}

func TestCompressionAndOtherOrigins(t *testing.T) {
	c := startCluster(t, false)
	send := func(method, path string, headers ...string) *httptest.ResponseRecorder {
		req, w := httptest.NewRequestWithContext(t.Context(), method, path, http.NoBody), httptest.NewRecorder()
		for i := 0; i < len(headers); i += 2 {
			req.Header.Set(headers[i], headers[i+1])
		}
		c.api.ServeHTTP(w, req)
		return w
	}
	for accepted, want := range map[string]bool{"gzip": true, "br, GZip ; q=0.5": true, "gzip;q=0": false, "br": false, "": false} {
		w := send(http.MethodGet, "/v1/regions", "Accept-Encoding", accepted)
		must.Eq(t, want, w.Header().Get("Content-Encoding") == "gzip", must.Sprint(accepted))
		var body io.Reader = w.Body
		if want {
			unzipped, err := gzip.NewReader(body)
			must.NoError(t, err)
			body = unzipped
		}
		var regions []string
		must.NoError(t, json.NewDecoder(body).Decode(&regions))
		must.Eq(t, []string{"global"}, regions)
	}

	for _, tc := range []struct{ method, path, want string }{
		{"GET", "/v1/client/stats", "*"}, {"PUT", "/v1/client/metadata", ""}, {"PUT", "/v1/var/a", "*"}, {"GET", "/v1/jobs", ""},
	} {
		const origin, allowed = "http://ui.test", "Access-Control-Allow-Origin"
		test.Eq(t, tc.want, send(tc.method, tc.path, "Origin", origin).Header().Get(allowed), test.Sprint(tc))
		preflight := send(http.MethodOptions, tc.path, "Origin", origin, "Access-Control-Request-Method", tc.method)
		test.Eq(t, tc.want, preflight.Header().Get(allowed), test.Sprint(tc))
		test.Eq(t, tc.path != "/v1/jobs", preflight.Code == http.StatusNoContent, test.Sprint(tc))
	}
}

func TestWorkersScheduleOnlyWhatIsEnabled(t *testing.T) {
	c := startCluster(t, false)
	const set = "PUT /v1/agent/schedulers/config?server_id=leader "
	pending := func(id string) bool {
		return c.must("", "GET /v1/evaluations?namespace=*&status=pending&job="+id) != "[]"
	}
	c.must("", set+`{"num_schedulers":1,"enabled_schedulers":["_core","service"]}`)
	must.Len(t, 1, decoded[op.WorkersReply](c, c.must("", "GET /v1/agent/schedulers?server_id=server.global")).Schedulers)
	c.addBatch("held", "")
	c.must("", `PUT /v1/jobs {"Job":{"ID":"later","TaskGroups":[{"Name":"g","Tasks":[{"Name":"t","Driver":"exec"}]}]}}`)
	c.await(func() bool { return !pending("later") })
	must.True(t, pending("held"))
	c.must("", set+`{"num_schedulers":1,"enabled_schedulers":["_core","batch"]}`)
	c.await(func() bool { return !pending("held") })

	for _, bad := range []string{`{"num_schedulers":-1,"enabled_schedulers":["_core"]}`, `{"enabled_schedulers":["batch"]}`, `{"enabled_schedulers":["_core","x"]}`} {
		c.expect(http.StatusBadRequest, "", set+bad)
	}
}
