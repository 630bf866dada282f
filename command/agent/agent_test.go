package agent

import (
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/command/agent/config"
)

func TestDataDirectory(t *testing.T) {
	c := config.Default()
	c.DataDir, c.Server.Enabled, c.Client.Enabled = t.TempDir(), true, true
	try := func() error {
		var a agent
		defer func() { must.NoError(t, a.stop()) }()
		_, err := a.claimDirs(c)
		return err
	}

	stockState := filepath.Join(c.DataDir, "client", "state.db")
	must.NoError(t, os.MkdirAll(stockState, 0o700))
	must.ErrorContains(t, try(), "HashiCorp Nomad wrote")
	must.DirNotExists(t, filepath.Join(c.DataDir, "server"))
	must.NoError(t, os.Remove(stockState))

	var first agent
	dirs, err := first.claimDirs(c)
	must.NoError(t, err)
	must.ErrorContains(t, try(), "another agent")
	must.NoError(t, first.stop())

	must.NoError(t, os.Mkdir(filepath.Join(dirs.server, "raft"), 0o700))
	must.NoError(t, try())
	must.NoError(t, os.WriteFile(filepath.Join(dirs.server, markerName), []byte("2\n"), 0o600))
	must.ErrorContains(t, try(), `format "2"`)
}

func TestDevDirectoryIsRemoved(t *testing.T) {
	c, err := (&config.Source{Dev: true}).Load()
	must.NoError(t, err)
	var a agent
	dirs, err := a.claimDirs(c)
	must.NoError(t, err)
	must.DirExists(t, dirs.client)
	must.NoError(t, a.stop())
	must.DirNotExists(t, filepath.Dir(dirs.client))
}

func TestLogFileRotates(t *testing.T) {
	dir := t.TempDir()
	must.NoError(t, os.WriteFile(filepath.Join(dir, "nomad-1.log"), []byte("not ours"), 0o600))
	l, err := openLogFile(dir+"/", rotation{bytes: 2, age: time.Hour, keep: 2})
	must.NoError(t, err)
	defer l.close()
	now := time.Now()
	for i, line := range []string{"aa", "bb", "c"} {
		must.NoError(t, l.write([]byte(line), now.Add(time.Duration(i))))
	}
	must.NoError(t, l.write([]byte("d"), now.Add(2*time.Hour)))

	entries, err := os.ReadDir(dir)
	must.NoError(t, err)
	var contents []string
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must.NoError(t, err)
		contents = append(contents, string(content))
	}
	must.Eq(t, []string{"not ours", "bb", "c", "d"}, contents)
}

func TestConnectionsPerHostAreLimited(t *testing.T) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	defer ln.Close()
	g := &gate{currentTLS: func() *tls.Config { return nil }, limit: 1, logger: hclog.NewNullLogger(), open: map[string]int{}}
	connect := func() net.Conn {
		peer, err := net.Dial("tcp", ln.Addr().String())
		must.NoError(t, err)
		t.Cleanup(func() { peer.Close() })
		raw, err := ln.Accept()
		must.NoError(t, err)
		return g.admit(raw)
	}
	first := connect()
	must.NotNil(t, first)
	must.Nil(t, connect())
	must.NoError(t, first.Close())
	must.NoError(t, connect().Close())
	must.MapEmpty(t, g.open)
}
