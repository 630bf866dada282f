// Package compat takes Nomad and Drover through one scenario, and compares what they answer.
// It runs only under `make compat`. See docs/contributing.md.
package compat

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestMain(m *testing.M) {
	if os.Getenv("COMPAT") != "" {
		harness.Main(m)
	}
}

func drover(t *testing.T) string { return testhost.Named(t, "NOMAD_E2E_BIN") }

func TestDroverAnswersAsNomadDoes(t *testing.T) {
	harness.Isolated(t, func(t *testing.T) {
		steps := readScenario(t)
		stock, binary, dir := harness.Stock(t), drover(t), os.Getenv("COMPAT_RECORDINGS")
		hideHost(t)
		var theirs, ours recording
		t.Run("play", func(t *testing.T) {
			t.Run("nomad", func(t *testing.T) {
				t.Parallel()
				theirs = recorded(t, dir, "nomad", stock, steps)
			})
			t.Run("drover", func(t *testing.T) {
				t.Parallel()
				ours = recorded(t, dir, "drover", binary, steps)
			})
		})
		if theirs.Answers == nil || ours.Answers == nil {
			t.SkipNow() // a side was skipped, or has failed the test
		}
		unexplained, unused := explain(compare(steps, theirs, ours), allowed)
		if len(unexplained) > 0 {
			t.Errorf("%d differences are not allowed:\n%s", len(unexplained), report(unexplained))
		}
		for _, a := range unused {
			t.Errorf("%q in %q no longer differs: take it out of the allowed differences, and look at the row %q", a.field, a.step, a.row)
		}
	})
}

// hideHost keeps the developer's environment and network files, which an agent can show, out of recordings.
// It changes only the isolated copy of the test process.
func hideHost(t *testing.T) {
	path := os.Getenv("PATH")
	os.Clearenv()
	must.NoError(t, os.Setenv("PATH", path))
	stand := filepath.Join(t.TempDir(), "hosts")
	must.NoError(t, os.WriteFile(stand, []byte("127.0.0.1 localhost\n"), 0o644))
	for _, file := range []string{"/etc/hosts", "/etc/resolv.conf"} {
		if _, err := os.Stat(file); err == nil {
			must.NoError(t, exec.Command("mount", "--bind", stand, file).Run())
		}
	}
}

// recording is all that one binary answered, with nothing masked.
type recording struct {
	Source  string            // a hash of the binary and the scenario
	Names   map[string]string // the values that the scenario knew by name
	Answers []answer          // one for each step
}

// recorded plays the scenario, unless dir holds a recording of the same binary and scenario.
func recorded(t *testing.T, dir, name, binary string, steps []step) recording {
	if dir == "" {
		return play(t, binary, steps)
	}
	path, source := filepath.Join(dir, name+".json"), hashOf(t, binary, steps)
	var kept recording
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &kept) == nil && kept.Source == source {
		t.Log("reusing", path)
		return kept
	}
	fresh := play(t, binary, steps)
	if !t.Failed() {
		fresh.Source = source
	}
	text, err := json.MarshalIndent(fresh, "", " ")
	must.NoError(t, err)
	must.NoError(t, os.MkdirAll(dir, 0o755))
	must.NoError(t, os.WriteFile(path, text, 0o600))
	return fresh
}

func hashOf(t *testing.T, binary string, steps []step) string {
	hash := sha256.New()
	program, err := os.ReadFile(binary)
	must.NoError(t, err)
	hash.Write(program)
	for _, s := range steps {
		fmt.Fprintln(hash, s.text)
	}
	names, err := fs.Glob(files, "*")
	must.NoError(t, err)
	for _, name := range names {
		fmt.Fprintln(hash, name, readFile(t, name))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
