package allocdir

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/shoenig/test/must"
)

func TestBuildAndRemoveSpareWhatLinksLeadTo(t *testing.T) {
	outside, dir := t.TempDir(), New(t.TempDir(), "id")
	task := dir.Task("t")
	must.NoError(t, os.Chmod(outside, 0o700))
	must.NoError(t, os.WriteFile(filepath.Join(outside, "kept"), nil, 0o600))
	must.NoError(t, os.MkdirAll(filepath.Join(task.Path(), "locked", "inner"), 0o755))
	must.NoError(t, os.Chmod(filepath.Join(task.Path(), "locked"), 0))
	must.NoError(t, os.Symlink(outside, task.Local()))
	must.NoError(t, os.Symlink(outside, task.Secrets()))

	for range 2 {
		must.NoError(t, dir.Build())
		must.NoError(t, task.Build(0))
	}
	must.DirMode(t, task.Secrets(), fs.ModeDir|0o777)
	must.DirMode(t, filepath.Join(task.Path(), "tmp"), fs.ModeDir|fs.ModeSticky|0o777)
	must.NoError(t, os.WriteFile(filepath.Join(task.Secrets(), "token"), nil, 0o600))
	for range 2 {
		must.NoError(t, dir.Remove())
	}
	must.DirNotExists(t, string(dir))
	must.DirMode(t, outside, fs.ModeDir|0o700)
	must.FileExists(t, filepath.Join(outside, "kept"))
}

func TestTaskNamesThatAreNotDirectories(t *testing.T) {
	for _, name := range []string{"", ".", "..", "a/b", "alloc"} {
		must.ErrorContains(t, Dir(t.TempDir()).Task(name).Build(0), "cannot be named")
	}
}

func TestAnOwnerIsNamedOrNumbered(t *testing.T) {
	me, err := user.Current()
	must.NoError(t, err)
	for _, name := range []string{me.Username, me.Uid} {
		owner, err := OwnerNamed(name)
		must.NoError(t, err)
		must.Eq(t, os.Getuid(), owner.UID)
	}
}
