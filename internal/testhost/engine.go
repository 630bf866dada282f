package testhost

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"
)

// The images of an Engine. Both hold a static busybox, with its programs in /bin.
const (
	BusyboxImage = "local/busybox:1"
	PauseImage   = "local/pause:1"
)

// Engine is a Docker engine of a test's own. The test's end removes it, with its containers and cgroups.
type Engine struct {
	// Endpoint is the URL of its socket.
	Endpoint string

	t       testing.TB
	dir     string
	flags   []string
	process *exec.Cmd
}

// StartEngine starts dockerd, with more flags if any are given. It rewrites the firewall, so the test must be Isolated.
func StartEngine(t testing.TB, flags ...string) *Engine {
	t.Helper()
	must.NotEq(t, "", os.Getenv(insideVariable), must.Sprint("an engine runs only in an isolated test"))
	for _, program := range []string{"dockerd", "docker", "iptables"} {
		Program(t, program)
	}
	Require(t, exec.Command("ldd", Program(t, "busybox")).Run() != nil, "a static busybox")
	dir, err := os.MkdirTemp("", "drover-engine") // t.TempDir is too long for the path of a socket
	must.NoError(t, err)
	e := &Engine{Endpoint: "unix://" + dir + "/docker.sock", t: t, dir: dir, flags: flags}
	// Memory makes it quick, and its mounts go with one call. The other directories are the host's, and it writes to them.
	for _, path := range []string{dir, "/etc/docker", "/opt/containerd", "/var/lib/cni"} {
		if _, err := os.Stat(path); err == nil {
			must.NoError(t, exec.Command("mount", "-t", "tmpfs", "tmpfs", path).Run())
		}
	}
	t.Cleanup(e.remove)
	e.Start()
	e.Import(BusyboxImage)
	e.Import(PauseImage, `CMD ["/bin/sleep","1000000"]`)
	return e
}

// Start starts the engine after Stop, and waits until it answers.
func (e *Engine) Start() {
	e.t.Helper()
	log, err := os.OpenFile(filepath.Join(e.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must.NoError(e.t, err)
	defer log.Close()
	e.process = e.command("dockerd", slices.Concat(e.flags, []string{
		"--host", e.Endpoint, "--data-root", e.dir + "/data", "--exec-root", e.dir + "/run", "--pidfile", e.dir + "/pid",
		"--cgroup-parent", "/" + filepath.Base(e.dir), "--exec-opt", "native.cgroupdriver=cgroupfs", "--shutdown-timeout", "1",
	})...)
	e.process.Stdout, e.process.Stderr = log, log
	must.NoError(e.t, e.process.Start())
	must.Wait(e.t, wait.InitialSuccess(wait.Timeout(time.Minute), wait.Gap(100*time.Millisecond),
		wait.ErrorFunc(func() error { return e.command("docker", "version").Run() })))
}

// Stop ends the engine. Its containers end too, unless it has the flag --live-restore.
func (e *Engine) Stop() {
	e.t.Helper()
	must.NoError(e.t, e.process.Process.Signal(syscall.SIGTERM))
	_ = e.process.Wait() // its status says nothing of the test
	e.process = nil
}

// Docker runs the docker command, which must succeed, and returns its output without the last line end.
func (e *Engine) Docker(args ...string) string {
	e.t.Helper()
	return e.output(e.command("docker", args...))
}

// Containers lists the IDs of all containers, running or not.
func (e *Engine) Containers() []string {
	e.t.Helper()
	return strings.Fields(e.Docker("ps", "--all", "--quiet", "--no-trunc"))
}

// Import makes one more image of busybox. The changes are lines of a Dockerfile.
func (e *Engine) Import(image string, changes ...string) {
	e.t.Helper()
	args := []string{"import"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	cmd := e.command("docker", append(args, "-", image)...)
	cmd.Stdin = bytes.NewReader(BusyboxLayer(e.t))
	e.output(cmd)
}

// PluginConfig is an agent's configuration for the engine. The settings are more lines of the plugin's config block.
func (e *Engine) PluginConfig(settings string) string {
	return fmt.Sprintf(`
client {
  options = { "driver.allowlist" = "raw_exec,exec,docker" }
}
plugin "docker" {
  config {
    endpoint    = %q
    infra_image = %q
    %s
  }
}
`, e.Endpoint, PauseImage, settings)
}

func (e *Engine) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.dir, "DOCKER_HOST=" + e.Endpoint}
	return cmd
}

func (e *Engine) output(cmd *exec.Cmd) string {
	e.t.Helper()
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	must.NoError(e.t, err, must.Sprint(cmd, complaint.String()))
	return strings.TrimSuffix(string(out), "\n")
}

func (e *Engine) remove() {
	if e.t.Failed() {
		log, _ := os.ReadFile(filepath.Join(e.dir, "log"))
		e.t.Logf("the end of the engine's log:\n%s", log[max(len(log)-4096, 0):])
	}
	if e.process == nil {
		e.Start()
	}
	if left := e.Containers(); len(left) > 0 { // an agent may be removing them too
		_ = e.command("docker", append([]string{"rm", "--force"}, left...)...).Run()
	}
	e.Stop()
	must.NoError(e.t, errors.Join(exec.Command("umount", "--lazy", e.dir).Run(), os.Remove(e.dir), removeCgroups(filepath.Base(e.dir))))
}

// removeCgroups removes a top-level cgroup and those below it, in version 2 or in each hierarchy of version 1.
func removeCgroups(name string) (err error) {
	tops, _ := filepath.Glob("/sys/fs/cgroup/*/" + name)
	for _, top := range append(tops, "/sys/fs/cgroup/"+name) {
		var dirs []string
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
		for _, dir := range slices.Backward(dirs) {
			err = errors.Join(err, os.Remove(dir))
		}
	}
	return err
}

// BusyboxLayer returns the files of BusyboxImage as a tar archive.
func BusyboxLayer(t testing.TB) []byte {
	t.Helper()
	path := Program(t, "busybox")
	program, err := os.ReadFile(path)
	must.NoError(t, err)
	names, err := exec.Command(path, "--list").Output()
	must.NoError(t, err)
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	must.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755}))
	must.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))}))
	_, err = archive.Write(program)
	must.NoError(t, err)
	for name := range strings.FieldsSeq(string(names)) {
		if name != "busybox" {
			must.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
		}
	}
	must.NoError(t, archive.Close())
	return layer.Bytes()
}
