package rawexec

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-sched/drover/client/allocdir"
)

// findCommand returns the program that a task's command names. A relative one
// is looked for in the task's local directory, in the task's directory, and
// then on the agent's PATH.
func findCommand(command string, dir allocdir.TaskDir) (string, error) {
	candidates := []string{command}
	if !filepath.IsAbs(command) {
		candidates = []string{filepath.Join(dir.Local(), command), filepath.Join(dir.Path(), command)}
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			if info.Mode()&executable != executable {
				makeExecutable(dir.Alloc, path)
			}
			return path, nil
		}
	}
	if !strings.Contains(command, "/") {
		if path, err := exec.LookPath(command); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("binary %q could not be found", command)
}

const executable = 0o111

// makeExecutable lets a task run a download or a template, which are written
// without that mode. It leaves alone any file outside the allocation's
// directory. If it fails, the start either works anyway or says why not.
func makeExecutable(alloc allocdir.Dir, path string) {
	relative, err := filepath.Rel(string(alloc), path)
	if err != nil {
		return
	}
	root, err := os.OpenRoot(string(alloc))
	if err != nil {
		return
	}
	defer root.Close()
	// Root.Chmod can be raced with a link; a descriptor cannot.
	file, err := root.OpenFile(relative, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		_ = file.Chmod(info.Mode().Perm() | executable)
	}
}
