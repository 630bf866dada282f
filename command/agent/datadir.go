package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-sched/drover/client/handover"
	"github.com/drover-sched/drover/command/agent/config"
)

const (
	// markerName is the file that says whose a directory is. It is also the lock.
	markerName = "drover-format"
	dataFormat = "1"
)

// Files that show a server's or a client's directory to have been used. A
// client-id alone does not, so that a node can bring its ID from Nomad.
var (
	serverTraces = []string{"raft", "serf", "keystore", "serf.keyring"}
	clientTraces = []string{handover.DatabaseFile}
)

// dirs are where the agent keeps things.
type dirs struct {
	server  string // empty if the server keeps nothing
	client  string
	allocs  string
	volumes string
}

// claimDirs creates and locks the directories of the agent's roles. It touches
// none of them unless all are free of Nomad's data.
func (a *agent) claimDirs(c *config.Config) (dirs, error) {
	root := c.DataDir
	if root == "" && c.DevMode {
		var err error
		if root, err = os.MkdirTemp("", "nomad-dev-"); err != nil {
			return dirs{}, err
		}
		a.onStop(func() error { return os.RemoveAll(root) })
		if err := os.Chmod(root, 0o711); err != nil { // tasks may run as other users
			return dirs{}, err
		}
	}
	d := dirs{
		server:  cmp.Or(c.Server.DataDir, filepath.Join(root, "server")),
		client:  cmp.Or(c.Client.StateDir, filepath.Join(root, "client")),
		allocs:  cmp.Or(c.Client.AllocDir, filepath.Join(root, "alloc")),
		volumes: cmp.Or(c.Client.HostVolumesDir, filepath.Join(root, "host_volumes")),
	}
	if root != "" || c.Server.Enabled {
		if err := refuseForeign(d.server, serverTraces); err != nil {
			return dirs{}, err
		}
	}
	if err := refuseForeign(d.client, clientTraces); err != nil {
		return dirs{}, err
	}

	var claims []string
	if c.Server.Enabled && !c.DevMode {
		claims = append(claims, d.server)
	} else {
		d.server = ""
	}
	if c.Client.Enabled {
		claims = append(claims, d.client)
	}
	for _, dir := range claims {
		marker, err := claim(dir)
		if err != nil {
			return dirs{}, fmt.Errorf("cannot use the data directory %s: %w", dir, err)
		}
		a.onStop(marker.Close)
	}
	return d, nil
}

func refuseForeign(dir string, traces []string) error {
	if exists(filepath.Join(dir, markerName)) {
		return nil
	}
	for _, trace := range traces {
		if exists(filepath.Join(dir, trace)) {
			return fmt.Errorf("%s holds data that HashiCorp Nomad wrote, which Drover neither reads nor changes: "+
				"give Drover a new data_dir, by the steps in docs/migrating.md", dir)
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// claim marks a directory as Drover's, and locks it until the file is closed or the process ends.
func claim(dir string) (*os.File, error) {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	marker, err := os.OpenFile(filepath.Join(dir, markerName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lockAndStamp(marker); err != nil {
		marker.Close()
		return nil, err
	}
	return marker, nil
}

func lockAndStamp(marker *os.File) error {
	err := syscall.Flock(int(marker.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another agent is using it")
	} else if err != nil {
		return err
	}
	content, err := io.ReadAll(io.LimitReader(marker, 64))
	switch format := strings.TrimSpace(string(content)); {
	case err != nil:
		return err
	case format == "": // new, or its first write was lost in a crash
		_, err = marker.WriteString(dataFormat + "\n")
		return err
	case format != dataFormat:
		return fmt.Errorf("it has format %q, and this release of Drover reads only format %s", format, dataFormat)
	}
	return nil
}
