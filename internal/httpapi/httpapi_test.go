package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/jobspec"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == jobspec.ChildCommand {
		os.Exit(jobspec.RunChild())
	}
	m.Run()
}

// loneServer is an agent without a client.
type loneServer struct{ Agent }

func (loneServer) NodeID() string                        { return "" }
func (loneServer) Health(context.Context) map[Role]error { return map[Role]error{RoleServer: nil} }

func (loneServer) Admit(context.Context, *op.Envelope, op.Access) error { return nil }

type fixture struct {
	op.Mux
	last op.Request
}

// answer makes the fixture give one reply to an operation, and note its request.
func answer[Req op.Request, Reply any](f *fixture, o op.Op[Req, Reply], reply Reply) {
	op.Handle(&f.Mux, o, func(_ context.Context, req Req) (*Reply, error) {
		f.last = req
		return &reply, nil
	})
}

func (f *fixture) handler() http.Handler {
	return New(Config{Caller: &f.Mux, Agent: loneServer{}, Guard: loneServer{}, Region: "home", Logger: hclog.NewNullLogger()})
}

func (f *fixture) send(req *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.handler().ServeHTTP(w, req)
	return w
}

// do sends "METHOD target body".
func (f *fixture) do(line string) *httptest.ResponseRecorder {
	parts := append(strings.SplitN(line, " ", 3), "")
	return f.send(httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2])))
}

func TestStatusesAndBodies(t *testing.T) {
	var f fixture
	answer(&f, op.ListJobs, op.JobListReply{})
	answer(&f, op.GetJob, op.JobReply{})
	answer(&f, op.ListRegions, []string{"<a>"})
	answer(&f, op.CollectAllAllocs, op.WriteMeta{})
	op.Handle(&f.Mux, op.GetNode, func(context.Context, *op.NodeRequest) (*op.NodeReply, error) { panic("bug") })
	for _, c := range []struct {
		request string
		status  int
		body    string
	}{
		{"GET /v1/jobs", 200, "[]"},
		{"GET /v1/regions", 200, `["<a>"]`},
		{"GET /v1/regions?pretty", 200, "[\n    \"<a>\"\n]\n"},
		{"GET /v1/client/gc?node_id=n", 200, ""},
		{"GET /v1/client/gc", 400, "No local Node and node_id not provided"},
		{"GET /v1/agent/health", 200, `{"server":{"message":"ok","ok":true}}`},
		{"GET /v1/agent/health?type=client", 500, `{"client":{"message":"client not enabled","ok":false}}`},
		{"GET /v1/job/a", 404, "job not found"},
		{"GET /v1/jobs/", 404, ""},
		{"DELETE /v1/jobs", 405, "Invalid method"},
		{"GET /v1/job/a/plan", 405, "Invalid method"},
		{"GET /v1/quotas", 501, "Drover does not implement GET /v1/quotas"},
		{"GET /v1/acl/policy/", 400, "Missing Policy Name"},
		{`PUT /v1/acl/token {"ExpirationTTL":"soon"}`, 400, `time: invalid duration "soon"`},
		{"GET /v1/nodes?os=x", 400, `Failed to parse value of "os" as a bool`},
		{"GET /v1/client/fs/logs/a?task=t&type=stdout&follow=x", 400, `Failed to parse value of "follow" as a bool`},
		{"GET /v1/jobs?index=x", 400, "Invalid index"},
		{"GET /v1/jobs?namespace=%zz", 400, `Invalid query string: invalid URL escape "%zz"`},
		{"GET /v1/client/fs/logs/a?task=t", 400, "must provide log type (stdout/stderr)"},
		{"GET /v1/node/n", 500, "internal error: the agent's log has the details"},
		{"POST /v1/jobs", 400, "Request body is empty"},
		{"PUT /v1/jobs {", 400, "unexpected EOF"},
		{"PUT /v1/jobs \ufeffnull", 400, "Job must be specified"},
		{`PUT /v1/jobs {"Job":{}}`, 400, "Job ID hasn't been provided"},
		{`PUT /v1/job/b {"Job":{"ID":"a"}}`, 400, "Job ID does not match name"},
		{`PUT /v1/jobs {"Job":{"TaskGroups":[{"Volumes":{"v":null}}]}}`, 400, `Job.TaskGroups[0].Volumes["v"] must not be null`},
		{"PUT /v1/jobs/parse {}", 400, "Job spec is empty"},
	} {
		w := f.do(c.request)
		must.Eq(t, c.body, w.Body.String(), must.Sprint(c.request))
		must.Eq(t, c.status, w.Code, must.Sprint(c.request))
	}
}

func TestABusyLeaderSaysWhenToReturn(t *testing.T) {
	var f fixture
	op.Handle(&f.Mux, op.DispatchJob, func(context.Context, *op.JobDispatchRequest) (*op.JobDispatchReply, error) {
		return nil, op.RemoteError(op.Busy("a cause").Error())
	})
	w := f.do("PUT /v1/job/a/dispatch {}")
	must.Eq(t, http.StatusTooManyRequests, w.Code)
	must.Eq(t, "1", w.Header().Get("Retry-After"))
	must.Eq(t, "close", w.Header().Get("Connection"))
	must.Eq(t, "too busy, try again later: a cause", w.Body.String())
}

func TestOptionsGoInAndMetadataComesOut(t *testing.T) {
	var f fixture
	answer(&f, op.GetJob, op.JobReply{QueryMeta: op.QueryMeta{Index: 9, KnownLeader: true, LastContact: time.Second, NextToken: "z"}})
	req := httptest.NewRequest(http.MethodGet, "/v1/job/a?index=3&wait=2s&stale&prefix=p&filter=f&per_page=4&next_token=n&reverse=true", nil)
	req.Header.Set("Authorization", "bearer secret")
	w := f.send(req)

	must.Eq(t, op.QueryOptions{
		Envelope:      op.Envelope{Region: "home", Namespace: "default", AuthToken: "secret"},
		MinQueryIndex: 3, MaxQueryTime: 2 * time.Second, AllowStale: true,
		Prefix: "p", Filter: "f", PerPage: 4, NextToken: "n", Reverse: true,
	}, f.last.(*op.JobRequest).QueryOptions)
	must.Eq(t, http.StatusNotFound, w.Code)
	for name, want := range map[string]string{"Index": "9", "KnownLeader": "true", "LastContact": "1000", "NextToken": "z"} {
		must.Eq(t, want, w.Header().Get("X-Nomad-"+name))
	}
}

func TestABodyCannotSetTheEnvelope(t *testing.T) {
	var f fixture
	answer(&f, op.EvaluateJob, op.JobRegisterReply{})
	f.do(`PUT /v1/job/a/evaluate?idempotency_token=i {"Forwarded":true,"AuthToken":"x","IdempotencyToken":"y"}`)
	want := op.WriteRequest{Envelope: op.Envelope{Region: "home", Namespace: "default"}, IdempotencyToken: "i"}
	must.Eq(t, want, f.last.(*op.JobEvaluateRequest).WriteRequest)
}

func TestJobIDsMayHoldAnything(t *testing.T) {
	var f fixture
	answer(&f, op.GetJob, op.JobReply{})
	answer(&f, op.GetJobSummary, op.JobSummaryReply{})
	for path, id := range map[string]string{
		"a/b/summary": "a/b", "a%2Fsummary": "a/summary", "summary": "summary", "a//../b": "a//../b", "%25%3F+é": "%?+é",
	} {
		f.do("GET /v1/job/" + path)
		must.Eq(t, id, f.last.(*op.JobRequest).JobID)
	}
}

func TestWhereASubmittedJobGoes(t *testing.T) {
	var f fixture
	answer(&f, op.RegisterJob, op.JobRegisterReply{})
	const job = `"Job":{"ID":"a","Region":"job","Namespace":"job"}}`
	for request, want := range map[string]op.Envelope{
		`?region=query&namespace=query {"Region":"body","Namespace":"body",` + job: {Region: "body", Namespace: "query"},
		`?region=query {"Namespace":"body",` + job:                                 {Region: "query", Namespace: "body"},
		`? {` + job:                              {Region: "job", Namespace: "job"},
		`? {"Job":{"ID":"a","Region":"global"}}`: {Region: "home", Namespace: "default"},
	} {
		f.do("PUT /v1/jobs" + request)
		got := f.last.(*op.JobRegisterRequest)
		must.Eq(t, want, got.Envelope)
		must.Eq(t, want, op.Envelope{Region: got.Job.Region, Namespace: got.Job.Namespace})
	}
}

func TestPayloadsAreCompressedOnlyInStorage(t *testing.T) {
	var f fixture
	answer(&f, op.RegisterJob, op.JobRegisterReply{})
	f.do(`PUT /v1/jobs {"Job":{"ID":"a","Payload":"aGk="}}`)
	stored := f.last.(*op.JobRegisterRequest).Job
	answer(&f, op.GetAlloc, op.AllocReply{Alloc: &model.Allocation{Job: stored}})
	must.StrContains(t, f.do("GET /v1/allocation/a").Body.String(), `"Payload":"aGk="`)
	must.Eq(t, "\x02\x04hi", string(stored.Payload))
}

func TestBodiesAreLimited(t *testing.T) {
	for _, declared := range []int64{op.MaxRequestSize + 1, -1} {
		body := strings.NewReader(strings.Repeat(" ", op.MaxRequestSize+100))
		req := httptest.NewRequest(http.MethodPut, "/v1/jobs", body)
		req.ContentLength = declared
		w := new(fixture).send(req)
		must.Eq(t, http.StatusRequestEntityTooLarge, w.Code)
		must.StrContains(t, w.Body.String(), "32 MiB")
		must.Zero(t, body.Len(), must.Sprint("the client could not finish sending"))
	}
}

func TestObjectsInABodyAreLimited(t *testing.T) {
	body := `{"Job":{"ID":"x","TaskGroups":[` + strings.Repeat("{},", maxObjects) + `{}]}}`
	w := new(fixture).send(httptest.NewRequest(http.MethodPut, "/v1/jobs", strings.NewReader(body)))
	must.Eq(t, http.StatusRequestEntityTooLarge, w.Code)
	must.StrContains(t, w.Body.String(), "100000 JSON objects")
	must.Eq(t, 2, countObjects([]byte(`{"a\"{": {"\\": "{{"}}`)))
}

func TestParse(t *testing.T) {
	var f fixture
	must.StrContains(t, f.do(`PUT /v1/jobs/parse {"JobHCL":"job \"a\" {}","Canonicalize":true}`).Body.String(), `"Priority":50`)
	w := f.do(`PUT /v1/jobs/parse {"JobHCL":"job {"}`)
	must.Eq(t, http.StatusBadRequest, w.Code)
	must.StrHasPrefix(t, "Failed to parse job: input.hcl:1", w.Body.String())
}

func TestStreamsFlushAndNeverHideAnError(t *testing.T) {
	var f fixture
	received := make(chan struct{})
	op.HandleFrames(&f.Mux, op.StreamFile, func(ctx context.Context, req *op.FileStreamRequest, send func([]byte) error) error {
		if req.Path == "absent" {
			return op.ErrNoSuchFile
		}
		err := send([]byte("<html>"))
		select {
		case <-received:
		case <-ctx.Done():
		}
		return errors.Join(err, errors.New("the disk failed"))
	})
	must.Eq(t, http.StatusNotFound, f.do("GET /v1/client/fs/cat/a?path=absent").Code)

	server := httptest.NewServer(f.handler())
	defer server.Close()
	resp, err := server.Client().Get(server.URL + "/v1/client/fs/cat/a?path=page")
	must.NoError(t, err)
	defer resp.Body.Close()
	must.Eq(t, textType, resp.Header.Get("Content-Type"))
	_, err = io.ReadFull(resp.Body, make([]byte, len("<html>")))
	must.NoError(t, err)
	close(received)
	_, err = io.ReadAll(resp.Body)
	must.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestEveryRouteIsInTheManualAndNotMissing(t *testing.T) {
	manual, err := os.ReadFile("../../docs/http-api.md")
	must.NoError(t, err)
	for _, rt := range routes() {
		if path := strings.ReplaceAll(rt.pattern, "...", ""); !strings.Contains(string(manual), "`"+path+"`") {
			t.Errorf("docs/http-api.md lacks %s", path)
		}
		if strings.Contains(missing, "\n"+rt.pattern+"\n") {
			t.Errorf("missing.go still lists %s", rt.pattern)
		}
	}
}
