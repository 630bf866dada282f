package chroot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/uuid"
)

// maxCopyBytes parts the single files that are copied, so that they can be
// replaced as configuration is, from those that are mounted read-only.
const maxCopyBytes = 256 << 10

// Lay makes the root in a task's directory, which has been built, unless it is there. If it fails, it leaves no mount.
func (e Env) Lay(dir allocdir.TaskDir) error {
	dir, points, err := survey(dir)
	// The shared directory is mounted last, and so stands for all.
	if err != nil || slices.Contains(points, filepath.Join(dir.Path(), driver.SharedPath)) {
		return err
	}
	parts, err := e.plan(filepath.Dir(string(dir.Alloc)), points)
	if err != nil {
		return err
	}
	if err := unmount(dir, points); err != nil { // what an agent left that died half-way
		return err
	}
	if err := lay(dir, parts); err != nil {
		return errors.Join(err, Clear(dir))
	}
	return nil
}

// Clear unmounts all that Lay mounted. What was written in the root stays.
func Clear(dir allocdir.TaskDir) error {
	dir, points, err := survey(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return unmount(dir, points)
}

// survey lists the host's mount points, and names dir as that list would.
func survey(dir allocdir.TaskDir) (_ allocdir.TaskDir, points []string, _ error) {
	alloc, err := filepath.EvalSymlinks(string(dir.Alloc))
	if err != nil {
		return dir, nil, err
	}
	table, err := os.ReadFile("/proc/self/mountinfo")
	const pointField = 4
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(line, " ", pointField+2); len(fields) > pointField {
			points = append(points, unescape.Replace(fields[pointField]))
		}
	}
	return allocdir.Dir(alloc).Task(dir.Name), points, err
}

func unmount(dir allocdir.TaskDir, points []string) (failures error) {
	layers := filepath.Join(string(dir.Alloc), allocdir.LayersName, dir.Name)
	for _, point := range slices.Backward(points) {
		if point == dir.Secrets() || point == dir.Private() || !within(point, dir.Path()) && !within(point, layers) {
			continue
		}
		err := unix.Unmount(point, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) { // which mean that it is gone
			failures = errors.Join(failures, &os.PathError{Op: "unmount", Path: point, Err: err})
		}
	}
	return failures
}

// site is where a root is laid. An earlier run may have left links there, so all goes by descriptor.
type site struct {
	alloc, task *os.Root
	name        string
}

func lay(dir allocdir.TaskDir, parts []part) error {
	alloc, err := os.OpenRoot(string(dir.Alloc))
	if err != nil {
		return err
	}
	defer alloc.Close()
	task, err := alloc.OpenRoot(dir.Name)
	if err != nil {
		return err
	}
	defer task.Close()
	s := site{alloc: alloc, task: task, name: dir.Name}
	for _, p := range parts {
		if err := s.place(p); err != nil {
			return fmt.Errorf("%s: %w", p.target, err)
		}
	}
	shared, err := openDir(task, driver.SharedPath[1:])
	if err != nil {
		return err
	}
	defer shared.Close()
	return bind(dir.Alloc.Shared(), shared, 0)
}

func (s site) place(p part) error {
	name := p.target[1:]
	if err := s.task.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if p.link == "" && p.info.IsDir() {
		return s.overlay(p)
	}
	large := p.link == "" && p.info.Size() > maxCopyBytes
	if _, err := s.task.Lstat(name); err == nil && !p.nested && !large {
		return nil // from an earlier run, which may have changed it
	}
	if err := s.task.RemoveAll(name); err != nil {
		return err
	}
	if p.link != "" {
		return s.task.Symlink(p.link, name)
	}
	file, err := s.task.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if large {
		return bind(p.source, file, unix.MOUNT_ATTR_RDONLY)
	}
	content, err := os.ReadFile(p.source)
	if err == nil {
		_, err = file.Write(content)
	}
	return errors.Join(err, imitate(file, p.info))
}

func (s site) overlay(p part) error {
	target, err := openDir(s.task, p.target[1:])
	if err != nil {
		return err
	}
	defer target.Close()
	aside := filepath.Join(allocdir.LayersName, s.name, uuid.Derive(p.target, 0))
	upper := target
	if p.nested { // an overlay cannot be another's upper layer
		upper = nil
	}
	if err = s.mountOverlay(p, target, upper, aside); !errors.Is(err, unix.EINVAL) {
		return err
	}
	// Nor can some other file systems, such as NFS. What is written then stays in memory.
	dir, err := openDir(s.alloc, aside)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Mount("tmpfs", pathOf(dir), "tmpfs", unix.MS_NODEV, "mode=700"); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	return s.mountOverlay(p, target, nil, aside)
}

// mountOverlay keeps the kernel's work directory in aside, and the upper layer too if that is nil.
func (s site) mountOverlay(p part, target, upper *os.File, aside string) error {
	lower, err := os.Open(p.source)
	if err != nil {
		return err
	}
	defer lower.Close()
	if upper == nil {
		if upper, err = openDir(s.alloc, aside+"/upper"); err != nil {
			return err
		}
		defer upper.Close()
	}
	if err := errors.Join(imitate(upper, p.info), s.alloc.RemoveAll(aside+"/work")); err != nil {
		return err
	}
	work, err := openDir(s.alloc, aside+"/work")
	if err != nil {
		return err
	}
	defer work.Close()
	// Without volatile, each unmount would wait for all that anyone has written to that disk.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,index=off,metacopy=off,redirect_dir=on,volatile", pathOf(lower), pathOf(upper), pathOf(work))
	if err := unix.Mount("overlay", pathOf(target), "overlay", unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mounting an overlay of %s: %w", p.source, err)
	}
	return nil
}

func bind(source string, target *os.File, attributes uint64) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err == nil {
		defer unix.Close(tree)
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE})
	}
	if err == nil {
		err = unix.MoveMount(tree, "", int(target.Fd()), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if err != nil {
		return &os.PathError{Op: "mount", Path: source, Err: err}
	}
	return nil
}

// imitate gives a file the owner and mode of the host's.
func imitate(file *os.File, info fs.FileInfo) error {
	owner := info.Sys().(*syscall.Stat_t)
	_ = file.Chown(int(owner.Uid), int(owner.Gid)) // where root may not give files away, the mode suffices
	return file.Chmod(info.Mode() & (fs.ModePerm | fs.ModeSticky))
}

// openDir opens a directory, made if need be.
func openDir(root *os.Root, name string) (*os.File, error) {
	if err := root.MkdirAll(name, 0o755); err != nil {
		return nil, err
	}
	return root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

func pathOf(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
