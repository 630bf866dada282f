package chroot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/testhost"
)

func write(t *testing.T, path, content string) {
	must.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

func mount(t *testing.T, kind, dir, options string) {
	must.NoError(t, os.MkdirAll(dir, 0o755))
	must.NoError(t, unix.Mount(kind, dir, kind, 0, options))
	t.Cleanup(func() { must.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
}

// built returns a task's directory, in an allocs directory below parent.
func built(t *testing.T, parent string) allocdir.TaskDir {
	dir := allocdir.New(filepath.Join(parent, "all, of: them"), "id").Task("t")
	must.NoError(t, dir.Alloc.Build())
	must.NoError(t, dir.Build(0))
	t.Cleanup(func() { must.NoError(t, dir.Alloc.Remove()) })
	return dir
}

// mounted counts the mounts of an allocation, but for its task's secret directories.
func mounted(t *testing.T, dir allocdir.TaskDir) int {
	dir, points, err := survey(dir)
	must.NoError(t, err)
	return len(slices.DeleteFunc(points, func(point string) bool { return !within(point, string(dir.Alloc)) })) - 2
}

func TestLay(t *testing.T) {
	testhost.Isolated(t, func(t *testing.T) {
		t.Run("the host is shown and never altered", hostIsShown)
		t.Run("allocations are left out", allocationsAreLeftOut)
		t.Run("on a file system that cannot be a layer", onAnOverlay)
		t.Run("a failure leaves no mount", failureLeavesNoMount)
	})
}

func hostIsShown(t *testing.T) {
	host, dir := t.TempDir(), built(t, t.TempDir())
	mount(t, "tmpfs", host+"/usr/local", "")
	files := map[string]string{"/usr/f": "/usr/f", "/usr/local/f": "/usr/local/f", "/small": "/etc/small"}
	for from := range files {
		write(t, host+from, "host")
	}
	write(t, host+"/large", strings.Repeat("x", maxCopyBytes+1))
	env := Env{host + "/usr": "/usr", host + "/small": "/etc/small", host + "/large": "large", host + "/none": "/none"}
	must.NoError(t, env.Lay(dir))
	count := mounted(t, dir)
	for from, to := range files {
		must.FileContains(t, dir.Path()+to, "host")
		write(t, dir.Path()+to, "task")
		must.FileContains(t, host+from, "host")
	}
	must.FileContains(t, dir.Path()+"/large", "xxx")
	must.ErrorIs(t, os.WriteFile(dir.Path()+"/large", nil, 0), unix.EROFS)
	must.DirExists(t, dir.Path()+"/alloc/data")
	must.NoError(t, env.Lay(dir))
	must.Eq(t, count, mounted(t, dir))

	must.NoError(t, Clear(dir))
	must.Zero(t, mounted(t, dir))
	must.NoError(t, env.Lay(dir))
	for _, to := range files {
		must.FileContains(t, dir.Path()+to, "task")
	}
	must.NoError(t, dir.Alloc.Remove())
	for from := range files {
		must.FileContains(t, host+from, "host")
	}
}

func allocationsAreLeftOut(t *testing.T) {
	host := t.TempDir()
	dir := built(t, host+"/lib")
	write(t, host+"/lib/other/f", "host")
	must.NoError(t, Env{host: "/var"}.Lay(dir))
	entries, err := os.ReadDir(dir.Path() + "/var/lib")
	must.NoError(t, err)
	must.Len(t, 1, entries)
	must.FileContains(t, dir.Path()+"/var/lib/other/f", "host")
}

func onAnOverlay(t *testing.T) {
	host, disk := t.TempDir(), t.TempDir()
	mount(t, "tmpfs", disk, "")
	for _, layer := range []string{"/lower", "/upper", "/work"} {
		must.NoError(t, os.Mkdir(disk+layer, 0o755))
	}
	mount(t, "overlay", disk+"/data", "lowerdir="+disk+"/lower,upperdir="+disk+"/upper,workdir="+disk+"/work")
	dir := built(t, disk+"/data")
	write(t, host+"/f", "host")
	must.NoError(t, Env{host: "/etc"}.Lay(dir))
	must.FileContains(t, dir.Path()+"/etc/f", "host")
	write(t, dir.Path()+"/etc/f", "task")
	must.FileContains(t, host+"/f", "host")
	must.NoError(t, Clear(dir))
	must.Zero(t, mounted(t, dir))
}

func failureLeavesNoMount(t *testing.T) {
	dir, outside := built(t, t.TempDir()), t.TempDir()
	must.NoError(t, os.Symlink(outside, dir.Path()+"/opt"))
	must.ErrorContains(t, Env{t.TempDir(): "/etc", t.TempDir(): "/opt/app"}.Lay(dir), "/opt/app")
	must.Zero(t, mounted(t, dir))
	must.DirNotExists(t, outside+"/app")
}
