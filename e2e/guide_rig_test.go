package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// guide is the shell blocks of docs/migrating.md, by the heading above them.
type guide struct {
	t      *testing.T
	blocks map[string][]string
	unused map[string]bool
}

// readGuide fails the test at its end if a block was never followed.
func readGuide(t *testing.T) *guide {
	page, err := os.ReadFile("../docs/migrating.md")
	must.NoError(t, err)
	g := &guide{t: t, blocks: map[string][]string{}, unused: map[string]bool{}}
	var heading string
	for _, m := range regexp.MustCompile("(?ms)^##+ ([^\n]+)$|^```sh\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		if m[1] != "" {
			heading = m[1]
		} else {
			g.blocks[heading], g.unused[m[2]] = append(g.blocks[heading], m[2]), true
		}
	}
	t.Cleanup(func() {
		if !t.Failed() {
			must.MapEmpty(t, g.unused)
		}
	})
	return g
}

// machine is an agent with a configuration directory, and a PATH on which the product can be swapped.
type machine struct {
	*harness.Agent
	t       *testing.T
	running bool
}

// newMachine takes over a running agent of Nomad's.
func newMachine(t *testing.T, a *harness.Agent) *machine {
	m := &machine{Agent: a, t: t, running: true}
	for _, dir := range []string{"bin", "nomad.d"} {
		must.NoError(t, os.Mkdir(m.path(dir), 0o755))
	}
	a.ConfigDir = m.path("nomad.d")
	for _, name := range []string{"harness.hcl", "test.hcl"} {
		must.NoError(t, os.Symlink(m.path(name), filepath.Join(a.ConfigDir, name)))
	}
	must.NoError(t, os.Symlink(harness.Binary(t), m.path("bin/drover")))
	m.install(harness.Stock(t))
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.Dir, name) }

func (m *machine) install(binary string) {
	m.Binary = m.path("bin/nomad")
	must.NoError(m.t, os.RemoveAll(m.Binary))
	must.NoError(m.t, os.Symlink(binary, m.Binary))
}

// standIn returns what the test does for a line that needs systemd or a release, or nil.
func (m *machine) standIn(line string) func() {
	switch {
	case line == "systemctl stop nomad":
		return func() {
			if m.running {
				m.Stop()
			}
			m.running = false
		}
	case line == "systemctl start nomad":
		return func() {
			m.Launch()
			m.running = true
			harness.Eventually(m.t, m.Name+" listens", func() error {
				conn, err := net.Dial("tcp", m.HTTPAddr)
				if err == nil {
					conn.Close()
				}
				return err
			})
		}
	case line == "sh install.sh --rollback":
		return func() { m.install(harness.Stock(m.t)) }
	case strings.HasPrefix(line, "sh install.sh --url"):
		return func() { m.install(harness.Binary(m.t)) }
	}
	return nil
}

// follow runs one block on each machine in turn, with the page's paths turned into the machine's own.
// Where the page says to wait, it calls wait.
func (g *guide) follow(heading string, n int, wait func(), machines ...*machine) {
	g.t.Helper()
	must.Greater(g.t, n, len(g.blocks[heading]), must.Sprint("blocks under ", heading))
	block := g.blocks[heading][n]
	delete(g.unused, block)
	for _, m := range machines {
		g.t.Logf("%s, on %s", heading, m.Name)
		local := strings.NewReplacer(
			"/etc/nomad.d", m.path("nomad.d"), "/opt/nomad/data", m.DataDir(), "/opt/", m.Dir+"/", "10.0.0.1:4647", m.RPCAddr,
		).Replace(block)
		var script []string
		flush := func() {
			text := strings.Join(slices.Insert(script, 0, "PATH="+m.path("bin")+":$PATH"), "\n")
			must.False(g.t, regexp.MustCompile(`systemctl|install\.sh| /(etc|opt|usr|var)/`).MatchString(text), must.Sprint("this would leave the test: ", text))
			m.Shell(text).Expect(0)
			script = nil
		}
		for line := range strings.SplitSeq(local, "\n") {
			act := m.standIn(line)
			if strings.HasPrefix(line, "# Wait") {
				act = wait
			}
			if act == nil {
				script = append(script, line)
				continue
			}
			flush()
			act()
		}
		flush()
	}
}
