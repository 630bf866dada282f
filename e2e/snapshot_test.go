package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// idleJob has no allocations, and is large enough for a snapshot to take many frames.
func idleJob(id string) *api.Job {
	job := harness.Service(id, "true")
	job.TaskGroups[0].Count, job.Meta = new(0), map[string]string{}
	for i := range 20_000 {
		job.Meta[fmt.Sprint("k", i)] = rand.Text()
	}
	return job
}

func waitForJobIDs(t *testing.T, a *harness.Agent, want string) {
	t.Helper()
	harness.Eventually(t, a.Name+" has the jobs "+want, func() error {
		jobs, _, err := a.API.Jobs().List(&api.QueryOptions{AllowStale: true})
		var ids []string
		for _, job := range jobs {
			ids = append(ids, job.ID)
		}
		if err == nil && strings.Join(ids, " ") != want {
			return fmt.Errorf("it has %v", ids)
		}
		return err
	})
}

func TestASnapshotPassesThroughAnyAgentAndReachesEveryServer(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 3, 1, "")
	c.Leader().Register(idleJob("saved"))
	for _, a := range append(c.Clients, c.Servers...) {
		must.StrContains(t, a.Run("operator", "snapshot", "save", "backup.snap"), "State file written to backup.snap")
		a.Register(harness.Batch("later", "true"))
		must.StrContains(t, a.Run("operator", "snapshot", "restore", "backup.snap"), "Snapshot Restored")
		for _, server := range c.Servers {
			waitForJobIDs(t, server, "saved")
		}
	}

	last := c.Servers[2]
	c.Servers[0].Kill()
	c.Servers[1].Kill()
	last.Kill()
	last.Launch()
	waitForJobIDs(t, last, "saved")
	last.Run("operator", "snapshot", "save", "-stale", "stale.snap")
	must.StrContains(t, last.Run("operator", "snapshot", "inspect", "stale.snap"), "\nJob ")
}

func TestARestoreWakesBlockedQueriesAndIndexesRise(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	a.Register(idleJob("saved"))
	saved, _, err := a.API.Jobs().Info("saved", nil)
	must.NoError(t, err)
	a.Run("operator", "snapshot", "save", "backup.snap")
	var contents struct {
		Meta  struct{ Index uint64 }
		Stats []struct {
			Name  string
			Count int
		}
	}
	must.NoError(t, json.Unmarshal([]byte(a.Run("operator", "snapshot", "inspect", "-json", "backup.snap")), &contents))
	must.GreaterEq(t, *saved.JobModifyIndex, contents.Meta.Index)
	must.StrHasPrefix(t, "Job", contents.Stats[0].Name)

	a.Register(idleJob("saved"))
	_, before, err := a.API.Jobs().Info("saved", nil)
	must.NoError(t, err)
	woken := make(chan error)
	go func() {
		for index := before.LastIndex; ; {
			job, meta, err := a.API.Jobs().Info("saved", &api.QueryOptions{WaitIndex: index})
			if err == nil && meta.LastIndex <= index {
				err = fmt.Errorf("the index went from %d to %d", index, meta.LastIndex)
			}
			if err != nil || *job.JobModifyIndex == *saved.JobModifyIndex {
				woken <- err
				return
			}
			index = meta.LastIndex
		}
	}()
	a.Run("operator", "snapshot", "restore", "backup.snap")
	must.NoError(t, <-woken)
	must.Greater(t, before.LastIndex, a.RunJob(harness.Service("next", "exec sleep 600")).CreateIndex)
}

func TestARestoreGivesNodesTheFailoverTTL(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Options{Config: "server {\n heartbeat_grace = \"1h\"\n failover_heartbeat_ttl = \"1s\"\n}"})
	r.server.Run("operator", "snapshot", "save", "backup.snap")
	r.client.Kill()
	r.server.Run("operator", "snapshot", "restore", "backup.snap")
	r.waitForNode(api.NodeStatusDown)
}

// archiveOf wraps a state in a sound archive.
func archiveOf(t testing.TB, state string) string {
	meta := fmt.Sprintf(`{"Version":1,"Index":5000,"Size":%d}`, len(state))
	sums := fmt.Sprintf("%x  state.bin\n%x  meta.json\n", sha256.Sum256([]byte(state)), sha256.Sum256([]byte(meta)))
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"meta.json", meta}, {"state.bin", state}, {"SHA256SUMS", sums}} {
		must.NoError(t, archive.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		_, err := archive.Write([]byte(file[1]))
		must.NoError(t, err)
	}
	must.NoError(t, archive.Close())
	must.NoError(t, zipped.Close())
	return out.String()
}

func TestAFaultySnapshotIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 1, "")
	server := c.Servers[0]
	server.Register(idleJob("saved"))
	_, sound := server.HTTP(http.MethodGet, "/v1/operator/snapshot", "")
	server.Register(harness.Batch("later", "true"))
	header := func(format int) fields { return fields{"Product": "drover", "Format": format} }
	damaged := []byte(sound)
	damaged[len(damaged)-6]++

	for cause, file := range map[string]string{
		"not a snapshot":       strings.Repeat("some other file\n", 1<<18),
		"cut short":            sound[:len(sound)/2],
		"damaged":              string(damaged),
		"record 1":             archiveOf(t, "\x80\x02"),
		"no active root key":   archiveOf(t, "\x80"),
		"a newer Drover":       archiveOf(t, encodeValues(t, header(200), "")),
		`unknown table "what"`: archiveOf(t, encodeValues(t, header(1), "what", false, "")),
	} {
		for _, a := range []*harness.Agent{server, c.Clients[0]} {
			refusal := a.Command("operator", "snapshot", "restore", a.WriteFile("faulty.snap", file)).Expect(1).Stderr()
			must.StrContains(t, refusal, cause)
		}
	}
	waitForJobIDs(t, server, "later saved")
	must.StrContains(t, server.Command("operator", "snapshot", "inspect", server.WriteFile("cut.snap", sound[:999])).Expect(1).Stderr(), "cut short")
}

func TestAFailedSaveLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Digest", "sha-256=AAAA")
		fmt.Fprint(w, "half of an archive")
	}))
	defer liar.Close()
	a := harness.New(t, harness.Options{})
	path := a.WriteFile("backups/daily.snap", "yesterday's")
	must.StrContains(t, a.Command("operator", "snapshot", "save", "-address", liar.URL, path).Expect(1).Stderr(), "checksum")
	must.StrContains(t, a.Command("operator", "snapshot", "save", "-redact", "-address", liar.URL, path).Expect(1).Stderr(), "checksum")
	must.FileContains(t, path, "yesterday's")
	files, err := os.ReadDir(filepath.Dir(path))
	must.NoError(t, err)
	must.Len(t, 1, files)
}

func TestANomadClientCarriesOurSnapshots(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 0, "")
	stock := c.AddClient(harness.Options{Binary: harness.Stock(t)})
	stock.Register(idleJob("saved"))
	stock.Run("operator", "snapshot", "save", "backup.snap")
	stock.Register(idleJob("later"))
	must.StrContains(t, stock.Command("operator", "snapshot", "restore", "-region", "mars", "backup.snap").Expect(1).Stderr(), "No path to region")
	stock.Run("operator", "snapshot", "restore", "backup.snap")
	waitForJobIDs(t, c.Servers[0], "saved")
	stock.RunJob(harness.Service("next", "exec sleep 600"))
}
