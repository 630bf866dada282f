// Package harness runs the built binary for tests that see it only from outside.
//
// Agents listen on free loopback ports, contact nothing else, and need no root.
// When a test ends, so do its agents, with their supervisors and tasks; if it
// failed, their logs are printed.
//
// NOMAD_E2E_BIN names a binary to test in place of a fresh build.
// NOMAD_E2E_SERVER_BIN, NOMAD_E2E_CLIENT_BIN and NOMAD_E2E_CLI_BIN do so for one role.
package harness

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/testhost"
)

// buildDir holds the binary. Main makes and removes it.
var buildDir string

// Main is the TestMain of a package that uses the harness.
func Main(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == webServerArg {
		serveWeb()
		return
	}
	var err error
	if buildDir, err = os.MkdirTemp("", "e2e-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	// Some tests only sit out a timeout, and should not keep the others from the processors. The command line still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2)); err != nil {
		panic(err)
	}
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDir, "nomad")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "github.com/drover-sched/drover")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the binary: %w\n%s", err, out)
	}
	return path, nil
})

var roles = []string{"SERVER", "CLIENT", "CLI"}

func roleVariable(role string) string { return "NOMAD_E2E_" + role + "_BIN" }

// binary returns the binary for one of the roles.
func binary(t testing.TB, role string) string {
	t.Helper()
	if path := cmp.Or(os.Getenv(roleVariable(role)), os.Getenv("NOMAD_E2E_BIN")); path != "" {
		return path
	}
	path, err := build()
	must.NoError(t, err)
	return path
}

// Binary returns the binary under test, for a test that installs it.
func Binary(t testing.TB) string {
	t.Helper()
	return binary(t, "SERVER")
}

// DroverOnly skips a test of a deliberate difference if Nomad has any role.
func DroverOnly(t testing.TB) {
	t.Helper()
	for _, role := range roles {
		version, err := exec.Command(binary(t, role), "version").Output()
		must.NoError(t, err)
		if !strings.Contains(string(version), "+drover") {
			t.Skip("Nomad behaves differently here")
		}
	}
}

// Stock returns the Nomad binary that NOMAD_STOCK_BIN names, for a test that mixes the two.
func Stock(t testing.TB) string {
	t.Helper()
	return testhost.Named(t, "NOMAD_STOCK_BIN")
}

// Isolated is testhost.Isolated for a test of the binary. Docker and CNI run nowhere else.
func Isolated(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	testhost.Isolated(t, body, binaryVariables(t)...)
}

// IsolatedBenchmark is Isolated for a benchmark.
func IsolatedBenchmark(b *testing.B, body func(b *testing.B)) {
	b.Helper()
	testhost.IsolatedBenchmark(b, body, binaryVariables(b)...)
}

// binaryVariables spare a copy of the test process from building the binary again.
func binaryVariables(t testing.TB) (env []string) {
	for _, role := range roles {
		env = append(env, roleVariable(role)+"="+binary(t, role))
	}
	return env
}
