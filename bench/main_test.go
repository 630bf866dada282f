package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/bench/report"
	"github.com/drover-sched/drover/bench/scenario"
	"github.com/drover-sched/drover/internal/testhost"
)

var buildDir string

func TestMain(m *testing.M) {
	scenario.ServeReader()
	var err error
	if buildDir, err = os.MkdirTemp("", "bench-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(buildDir, "nomad"), "..")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd.CombinedOutput()
})

func drover(t *testing.T) string {
	t.Helper()
	if os.Getenv("NOMAD_E2E_BIN") == "" {
		out, err := build()
		must.NoError(t, err, must.Sprint(string(out)))
	}
	return cmp.Or(os.Getenv("NOMAD_E2E_BIN"), filepath.Join(buildDir, "nomad"))
}

// tiny runs the benchmark on ten nodes, and returns its report and its directory.
func tiny(t *testing.T, args ...string) (*report.Report, string, error) {
	t.Helper()
	out := t.TempDir()
	rep, err := run(t.Context(), append([]string{"-scale=0.002", "-limit=2m", "-stock=", "-bin", drover(t), "-out", out}, args...), t.Output(), t.Output())
	return rep, out, err
}

func mustHaveMeasured(t *testing.T, r *report.Result) {
	t.Helper()
	must.True(t, r.Finished(), must.Sprint(r.Case, r.Stopped, r.Failure))
	must.Positive(t, r.Want)
	must.GreaterEq(t, r.Want, r.Done)
	must.Positive(t, r.Wall)
	must.Greater(t, 10<<20, r.Peak)
	switch r.Case {
	case "million":
		must.Eq(t, 2000, r.Done)
		must.Positive(t, r.ReadP99)
	case "reconnect":
		must.GreaterEq(t, 10, r.Trouble.Dials)
	case "die": // which shows that nodes marked down are counted
		must.Eq(t, 1, r.Killed)
		must.GreaterEq(t, 1, *r.MarkedDown)
	}
}

func TestEveryScenario(t *testing.T) {
	t.Parallel()
	rep, out, err := tiny(t)
	must.NoError(t, err)
	for _, r := range rep.Results {
		mustHaveMeasured(t, r)
	}
	page, err := os.ReadFile(filepath.Join(out, "results.md"))
	must.NoError(t, err)
	plot, err := os.ReadFile(filepath.Join(out, "plot.svg"))
	must.NoError(t, err)
	must.NoError(t, xml.Unmarshal(plot, new(struct{})))
	judged := map[string]bool{"signed": true} // which has no target
	for _, v := range rep.Verdicts() {
		judged[v.Scenario] = true
	}
	for _, s := range scenario.All {
		must.StrContains(t, string(page), "\n| "+s.Name)
		must.StrContains(t, string(plot), ">"+s.Name+"<")
		must.MapContainsKey(t, judged, s.Name)
	}
}

func TestEveryScenarioAgainstNomad(t *testing.T) {
	stock := testhost.Named(t, "NOMAD_STOCK_BIN")
	t.Parallel()
	for _, s := range scenario.All {
		if s.Name == "signed" { // Nomad signs in any case
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			options := scenario.Options{Scale: 0.002, Limit: 3 * time.Minute, Memory: 4 << 30, Out: t.TempDir(), Progress: t.Output()}
			results := s.Run(t.Context(), options, report.Nomad, stock)
			must.SliceNotEmpty(t, results)
			for _, r := range results {
				mustHaveMeasured(t, r)
			}
		})
	}
}

func TestProfilesAreSaved(t *testing.T) {
	t.Parallel()
	_, out, err := tiny(t, "-run=place", "-profile")
	must.NoError(t, err)
	for _, name := range []string{"cpu.000", "heap", "driver"} {
		profile, err := os.ReadFile(filepath.Join(out, "place.drover."+name+".prof"))
		must.NoError(t, err)
		must.True(t, bytes.HasPrefix(profile, []byte{0x1f, 0x8b}), must.Sprint(name, " is not gzip"))
	}
}

func TestAnAgentThatExitsFailsTheRun(t *testing.T) {
	t.Parallel()
	rep, _, err := tiny(t, "-run=place", "-bin", testhost.Program(t, "true"))
	must.ErrorContains(t, err, "a scenario failed")
	must.StrContains(t, rep.Results[0].Failure, "the agent exited")
}

func TestABrokenConnectionIsNoInterrupt(t *testing.T) {
	ctx, stop := untilInterrupt()
	defer stop()
	must.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGPIPE))
	must.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	<-ctx.Done()
	must.ErrorContains(t, context.Cause(ctx), syscall.SIGTERM.String())
}

func TestBadFlagsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"-run=place,nope": `no scenario is called "nope"`,
		"-compare=nope":   `no scenario is called "nope"`,
		"-run=,":          "names no scenario",
		"-scale=0":        "-scale must be",
		"-scale=NaN":      "-scale must be",
		"-limit=0":        "must be above 0",
		"place":           "unexpected argument",
		"-bin=./missing":  "running ./missing",
	} {
		_, err := run(t.Context(), []string{arg}, io.Discard, io.Discard)
		must.ErrorContains(t, err, want)
	}
}
