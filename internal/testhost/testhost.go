// Package testhost is what tests ask of the machine that they run on: root,
// other programs, and namespaces in which they can harm nothing.
package testhost

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Require skips a test whose need is not met. In CI it fails the test instead.
func Require(t testing.TB, met bool, need string) {
	t.Helper()
	switch {
	case met:
	case os.Getenv("CI") != "":
		t.Fatal("this test needs", need)
	default:
		t.Skip("this test needs", need)
	}
}

// Root requires root, on Linux.
func Root(t testing.TB) {
	t.Helper()
	Require(t, runtime.GOOS == "linux" && os.Geteuid() == 0, "root on Linux")
}

// Program requires a program on PATH, and returns its path.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Require(t, err == nil, name)
	return path
}

// Named requires the program that an environment variable names, and returns its path.
func Named(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	Require(t, path != "", variable)
	return path
}

const insideVariable = "DROVER_TEST_ISOLATED"

// enter is the first process of the namespaces. It outlives the test in order to reap its orphans.
const enter = `ip link set lo up && mount -t tmpfs tmpfs /run && "$@"; exit $?`

// Isolated runs body in a copy of the test process that has network, process and
// mount namespaces of its own, with only loopback and an empty /run. All that
// body starts ends with it. It must be the whole of a top-level test. env is
// added to the copy's environment.
func Isolated(t *testing.T, body func(t *testing.T), env ...string) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		body(t)
		return
	}
	switch text, err := runCopy(t, env, "-test.run="+selection(t.Name())); {
	case err == nil && strings.Contains(text, "--- SKIP: "+t.Name()+" "):
		t.Skip(text)
	case err != nil || !strings.Contains(text, "--- PASS: "+t.Name()+" "):
		t.Fatalf("in its namespaces: %v\n%s", err, text)
	default:
		t.Log(text)
	}
}

// IsolatedBenchmark is Isolated for a benchmark. It reports what the copy measured.
func IsolatedBenchmark(b *testing.B, body func(b *testing.B), env ...string) {
	b.Helper()
	if os.Getenv(insideVariable) == b.Name() {
		body(b)
		return
	}
	var text string
	var err error
	var once sync.Once
	for b.Loop() { // the copy does the repeating
		once.Do(func() {
			text, err = runCopy(b, env, "-test.run=^$", "-test.bench=^"+b.Name()+"$", "-test.benchtime="+flag.Lookup("test.benchtime").Value.String())
		})
	}
	if strings.Contains(text, "--- SKIP: "+b.Name()) {
		b.Skip(text)
	}
	result := regexp.MustCompile(`(?m)^` + b.Name() + `\S*[ \t]+\d+(.*)$`).FindStringSubmatch(text)
	if err != nil || result == nil {
		b.Fatalf("in its namespaces: %v\n%s", err, text)
	}
	b.ReportMetric(0, "ns/op")
	for metric := range slices.Chunk(strings.Fields(result[1]), 2) {
		value, _ := strconv.ParseFloat(metric[0], 64) // package testing wrote it
		b.ReportMetric(value, metric[1])
	}
}

// runCopy runs the test program in namespaces of its own, and returns its output.
func runCopy(t testing.TB, env []string, flags ...string) (string, error) {
	t.Helper()
	Root(t)
	Program(t, "ip")
	args := []string{"--net", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", enter, "sh", os.Args[0], "-test.v"}
	cmd := exec.CommandContext(t.Context(), Program(t, "unshare"), append(args, flags...)...)
	cmd.Env = append(append(os.Environ(), insideVariable+"="+t.Name()), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// selection is the pattern for the named test, and for those of its subtests that the command line asks for.
func selection(name string) string {
	pattern := "^" + regexp.QuoteMeta(name) + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern += "/" + subtests
	}
	return pattern
}
