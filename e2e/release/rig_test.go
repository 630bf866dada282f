// Package release tests what `make release` and `make publish` give, as an operator meets it.
package release

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestMain(m *testing.M) { harness.Main(m) }

const checkout = "../.."

// shell runs scripts in a directory outside the checkout.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, programs ...string) shell {
	for _, program := range programs {
		testhost.Program(t, program)
	}
	source, err := filepath.Abs(checkout)
	must.NoError(t, err)
	testhost.Require(t, exec.Command("git", "-C", source, "rev-parse", "HEAD").Run() == nil, "a git checkout")
	dir, err := os.MkdirTemp("", "release") // t.TempDir is too long for gpg's socket
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, os.RemoveAll(dir)) })
	return shell{t: t, dir: dir, env: []string{"SOURCE=" + source, "ARCH=" + runtime.GOARCH, "OS=" + runtime.GOOS}}
}

func (s shell) path(name string) string { return filepath.Join(s.dir, name) }

func (s shell) try(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (s shell) run(script string) string {
	s.t.Helper()
	out, err := s.try(script)
	must.NoError(s.t, err, must.Sprintf("%s\n%s", script, out))
	return out
}

func (s shell) refuses(script, cause string) {
	s.t.Helper()
	out, err := s.try(script)
	must.Error(s.t, err, must.Sprintf("%s\n%s", script, out))
	must.StrContains(s.t, out, cause)
}

// release runs a make target with the channel's settings.
const release = `make -s -C "$SOURCE" RELEASE_KEY="$PWD/secret.asc" DIST="$PWD/dist" CHANNEL_DIR="$PWD/channel" PLATFORMS=$OS/$ARCH `

// withChannel makes a key, and serves a channel at $URL in which 0.1.0 is stable and 0.2.0 a candidate.
func withChannel(t *testing.T, programs ...string) shell {
	s := newShell(t, append(programs, "gpg", "gpgv", "curl", "unzip")...)
	server := httptest.NewServer(http.FileServer(http.Dir(s.path("channel"))))
	t.Cleanup(server.Close)
	s.env = append(s.env, "URL="+server.URL, "GNUPGHOME="+s.path("gnupg"), "RELEASE_KEY_PASSPHRASE=sesame", "no_proxy=127.0.0.1")
	s.run(`mkdir -m 700 gnupg
		trap 'gpgconf --kill gpg-agent' EXIT
		quiet="--batch --pinentry-mode loopback --passphrase sesame"
		gpg $quiet --quick-generate-key releases ed25519 sign never
		gpg $quiet --quick-generate-key stranger ed25519 sign never
		gpg $quiet --armor --export-secret-keys releases >secret.asc
		gpg --export releases >key.gpg
		gpg --export stranger >stranger.gpg`)
	s.run(release + "VERSION=0.1.0 CHANNEL=stable release publish")
	s.run(release + "VERSION=0.2.0 CHANNEL=candidate release publish")
	return s
}

func (s shell) mustBe(binary, version string) {
	s.t.Helper()
	must.StrHasPrefix(s.t, "Nomad v1.11.3+drover."+version+"\n", s.run(binary+" version"))
}

// runsAJob starts an agent with the binary, and a task on it.
func runsAJob(t *testing.T, binary string) (*harness.Agent, *api.Allocation) {
	a := harness.Start(t, harness.Options{Server: true, Client: true, Binary: binary})
	return a, a.RunJob(harness.Service("idle", "exec sleep 600"))
}

// nomadsDirs are what HashiCorp Nomad leaves in a data directory, with the step that a refusal must name.
var nomadsDirs = map[string]string{"client/state.db": "operator migrate client", "server/raft/raft.db": "operator snapshot save"}

// useDataOf points the configuration in dir at a data directory with one file.
func (s shell) useDataOf(dir, file string) {
	s.run(`rm -rf data; mkdir -p ` + dir + ` data/` + filepath.Dir(file) + `; touch data/` + file + `
		printf 'data_dir = "%s/data"\r\n' "$PWD" >` + dir + `/mine.hcl`)
}
