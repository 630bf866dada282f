package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// testdata/released has an archive for each released format: a data directory, a
// snapshot, and what the API said of them. An archive never changes. Its keys protect nothing.

var keepFormat = flag.String("keep-format", "", "write testdata/released/NAME.zip from this build")

const keptToken = "00000000-0000-4000-8000-000000000001"

var keptRoutes = []string{
	"/v1/job/web/versions", "/v1/job/yearly", "/v1/job/done/summary", "/v1/job/done/evaluations", "/v1/var/kept",
	"/v1/namespaces", "/v1/node/pools", "/v1/acl/policy/reader", "/v1/acl/roles", "/v1/acl/tokens", "/.well-known/jwks.json",
}

// keptConfig lets nothing age, however old an archive is.
const keptConfig = aclsOn + `
server {
  job_gc_threshold            = "800000h"
  batch_eval_gc_threshold     = "800000h"
  root_key_rotation_threshold = "800000h"
}`

// keptPorts lie outside the harness's range: a data directory remembers its addresses, and must not lead to another test's agent.
const keptPorts = `
ports {
  rpc  = 9647
  serf = 9648
}`

type keptFacts struct {
	Answers         map[string]json.RawMessage
	NodeID, AllocID string
}

func TestEveryReleasedFormatOpens(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	if *keepFormat != "" {
		t.Run("keep", func(t *testing.T) { keep(t, filepath.Join("testdata", "released", *keepFormat+".zip")) })
	}
	archives, err := filepath.Glob("testdata/released/*.zip")
	must.NoError(t, err)
	must.SliceNotEmpty(t, archives)
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			a := harness.New(t, harness.Options{Server: true, Client: true, Config: keptConfig + keptPorts})
			facts := unpack(t, path, a.Dir)
			a.UseToken(keptToken)
			a.Start()
			facts.mustHold(t, a)
			node, err := a.Node()
			must.NoError(t, err)
			must.Eq(t, facts.NodeID, node.ID)
			// Its process is gone, so the client starts it again.
			alloc := a.WaitForAllocs("web", api.AllocClientStatusRunning, 1)[0]
			must.Eq(t, facts.AllocID, alloc.ID)
			must.True(t, harness.Alive(a.PID(alloc)))

			restored := harness.New(t, harness.Options{Server: true, Config: keptConfig})
			restored.Launch()
			restored.Bootstrap()
			restored.Run("operator", "snapshot", "restore", filepath.Join(a.Dir, "backup.snap"))
			restored.UseToken(keptToken)
			facts.mustHold(t, restored)
		})
	}
}

func unpack(t *testing.T, path, dir string) (facts keptFacts) {
	archive, err := zip.OpenReader(path)
	must.NoError(t, err)
	defer archive.Close()
	must.NoError(t, os.CopyFS(dir, archive))
	text, err := fs.ReadFile(archive, "facts.json")
	must.NoError(t, errors.Join(err, json.Unmarshal(text, &facts)))
	return facts
}

func (f keptFacts) mustHold(t *testing.T, a *harness.Agent) {
	for route, answer := range f.Answers {
		harness.Eventually(t, route+" answers as it did", func() error {
			_, body := a.HTTP(http.MethodGet, route, "")
			var then, now any
			if err := errors.Join(json.Unmarshal(answer, &then), json.Unmarshal([]byte(body), &now)); err != nil {
				return fmt.Errorf("%w: %s", err, body)
			}
			if reply, ok := then.(map[string]any); ok {
				delete(reply, "Index") // the query's, which rises with a restore
			}
			return stillHas(now, then)
		})
	}
}

// stillHas compares two JSON values, and allows new keys.
func stillHas(now, then any) error {
	var errs []error
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range then {
			if err := stillHas(object[key], value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", key, err))
			}
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(then) {
			return fmt.Errorf("%d elements have become %d", len(then), len(list))
		}
		for i := range then {
			errs = append(errs, stillHas(list[i], then[i]))
		}
	default:
		if now != then {
			return fmt.Errorf("%v has become %v", then, now)
		}
	}
	return errors.Join(errs...)
}

func keep(t *testing.T, path string) {
	a := harness.New(t, harness.Options{Server: true, Client: true, Config: keptConfig + keptPorts})
	a.Launch()
	harness.Eventually(t, "ACLs are bootstrapped", func() error {
		_, _, err := a.API.ACLTokens().BootstrapOpts(keptToken, nil)
		return err
	})
	a.UseToken(keptToken)
	a.WaitReady()
	alloc := fillForKeeping(t, a)

	facts := keptFacts{Answers: map[string]json.RawMessage{}, NodeID: alloc.NodeID, AllocID: alloc.ID}
	for _, route := range keptRoutes {
		status, body := a.HTTP(http.MethodGet, route, "")
		must.Eq(t, http.StatusOK, status, must.Sprint(route))
		facts.Answers[route] = json.RawMessage(body)
	}
	text, err := json.Marshal(facts)
	must.NoError(t, err)
	a.WriteFile("facts.json", string(text))
	a.Run("operator", "snapshot", "save", "backup.snap")
	a.Kill()

	var out bytes.Buffer
	archive, dir := zip.NewWriter(&out), os.DirFS(a.Dir)
	for _, root := range []string{"facts.json", "backup.snap", "data/server", "data/client"} {
		must.NoError(t, fs.WalkDir(dir, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, readErr := fs.ReadFile(dir, name)
			file, err := archive.Create(name)
			if err == nil {
				_, err = file.Write(content)
			}
			return errors.Join(readErr, err)
		}))
	}
	must.NoError(t, errors.Join(archive.Close(), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, out.Bytes(), 0o644)))
}

// fillForKeeping stores something of most kinds, and returns the allocation that it leaves running.
func fillForKeeping(t *testing.T, a *harness.Agent) *api.Allocation {
	a.Run("namespace", "apply", "kept")
	_, err := a.API.NodePools().Register(&api.NodePool{Name: "kept"}, nil)
	must.NoError(t, err)
	a.Run("var", "put", "kept", "word=sesame")
	tokenThroughRole(t, a, "reader", `namespace "default" { policy = "read" }`)
	periodic := harness.Batch("yearly", "true")
	periodic.Periodic = yearly()
	a.Register(periodic)
	a.Register(harness.Batch("done", "true"))
	a.WaitForAllocs("done", api.AllocClientStatusComplete, 1)

	web := harness.Service("web", "exec sleep 600")
	web.TaskGroups[0].RestartPolicy.Attempts, web.TaskGroups[0].Update.MaxParallel = new(1), new(0)
	a.RunJob(web)
	web.Priority = new(60)
	j := track(t, a, web)
	j.settle()
	return a.WaitForAllocs("web", api.AllocClientStatusRunning, 1)[0]
}
