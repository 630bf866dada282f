package e2e

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// expectNoStart launches an agent that must exit with 1, having named the cause.
func expectNoStart(t *testing.T, a *harness.Agent, cause string) {
	t.Helper()
	a.Launch()
	must.Eq(t, 1, a.Wait())
	must.StrContains(t, a.Log(), cause)
	must.StrNotContains(t, a.Log(), "goroutine ")
}

func TestAPortInUseStopsTheStart(t *testing.T) {
	t.Parallel()
	a := harness.New(t, harness.Options{Server: true})
	listener, err := net.Listen("tcp", a.HTTPAddr)
	must.NoError(t, err)
	defer listener.Close()
	expectNoStart(t, a, "address already in use")
}

func TestAnUnwritableDataDirectoryStopsTheStart(t *testing.T) {
	t.Parallel()
	a := harness.New(t, harness.Options{Server: true})
	a.WriteFile("data", "a file, which not even root can use as a directory")
	expectNoStart(t, a, a.DataDir())
}

func TestADataDirectoryHasOneAgent(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	first := harness.Start(t, harness.Options{Server: true})
	second := harness.New(t, harness.Options{Server: true, Config: "data_dir = " + strconv.Quote(first.DataDir())})
	expectNoStart(t, second, first.DataDir())
	first.Register(harness.Batch("unharmed", "true"))
}

func TestNomadsDataDirectoryIsLeftAlone(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.New(t, harness.Options{Server: true})
	path := a.WriteFile("data/server/raft/raft.db", "Nomad's log")
	expectNoStart(t, a, a.DataDir())
	content, err := os.ReadFile(path)
	must.NoError(t, err)
	must.Eq(t, "Nomad's log", string(content))
	entries, err := os.ReadDir(a.DataDir())
	must.NoError(t, err)
	must.Len(t, 1, entries)
}

func TestFaultyJobsChangeNothing(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true})

	for body, cause := range map[string]string{
		`{"Job":`:                                "unexpected EOF",
		`{"Job":{"ID":"a","TaskGroups":[null]}}`: "TaskGroups[0]",
	} {
		status, text := a.HTTP(http.MethodPut, "/v1/jobs", body)
		must.Eq(t, http.StatusBadRequest, status)
		must.StrContains(t, text, cause)
	}

	status, text := a.HTTP(http.MethodPut, "/v1/jobs/parse", `{"JobHCL":"`+strings.Repeat("#", 9<<20)+`"}`)
	must.Eq(t, http.StatusBadRequest, status)
	must.StrContains(t, text, "8 MiB")

	a.WriteFile("typo.hcl", "job \"a\" {\n  tpye = \"batch\"\n}\n")
	must.StrContains(t, a.Command("job", "run", "typo.hcl").Expect(1).Stderr(), "typo.hcl:2")

	job := harness.Service("everywhere", "true")
	job.Multiregion = &api.Multiregion{Regions: []*api.MultiregionRegion{{Name: "global"}}}
	_, _, err := a.API.Jobs().Register(job, nil)
	must.Error(t, err)
	must.StrContainsFold(t, err.Error(), "multiregion")

	_, text = a.HTTP(http.MethodGet, "/v1/jobs", "")
	must.Eq(t, "[]", text)
}

func TestDeeplyNestedValuesNeverReachTheLog(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true})
	nested := func(depth int) (value any) {
		for range depth {
			value = []any{value}
		}
		return value
	}
	job := harness.Service("app", "true")
	job.TaskGroups[0].Tasks[0].Config["deep"] = nested(380)
	a.Register(job)

	job.TaskGroups[0].Tasks[0].Config["deep"] = nested(5000)
	_, _, err := a.API.Jobs().Register(job, nil)
	must.ErrorContains(t, err, "nested more than 400 deep")
	_, _, err = a.API.Jobs().Scale("app", "group", nil, "", false, map[string]any{"deep": nested(5000)}, nil)
	must.ErrorContains(t, err, "nested more than 400 deep")

	a.Kill()
	a.Start()
	must.StrContains(t, a.Run("job", "status"), "app")
}

func TestResourcesCannotAddUpToNothing(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true})
	job := harness.Batch("app", "true")
	job.TaskGroups[0].Tasks[0].Resources.MemoryMB = new(1 << 62) // four of these overflow to 0
	_, _, err := a.API.Jobs().Register(job, nil)
	must.ErrorContains(t, err, "no resource may be over")
}

func TestTheFileAPIKeepsToTheAllocation(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	outside := a.WriteFile("outside", "forbidden")
	job := harness.Service("files", `echo forbidden >secrets/key; echo allowed >local/file; ln -s "$OUTSIDE" local/link; echo ready; exec sleep 600`)
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"OUTSIDE": outside}
	alloc := a.RunJob(job)
	harness.WaitForText(t, "ready", func() string { return a.Stdout(alloc) })

	cat := func(path string) string {
		_, text := a.HTTP(http.MethodGet, "/v1/client/fs/cat/"+alloc.ID+"?path="+url.QueryEscape(path), "")
		return text
	}
	must.Eq(t, "allowed\n", cat("task/local/file"))
	for _, path := range []string{"../../../outside", outside, "task/local/link", "task/secrets/key", "task/local/../secrets/key"} {
		must.StrNotContains(t, cat(path), "forbidden", must.Sprint(path))
	}
}
