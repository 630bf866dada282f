// Package allocdir lays out, builds and removes an allocation's directory:
//
//	<alloc ID>/alloc/{data,logs,tmp}
//	<alloc ID>/<task>/{local,secrets,private,tmp}
//
// Tasks can write everywhere below the top directory, while the agent may be
// root. So nothing here follows a symbolic link below the top, and other code
// must go in through an os.Root or a descriptor, never by a joined path.
package allocdir

import (
	"path/filepath"
	"strings"
)

// The names of the fixed directories.
const (
	sharedName  = "alloc"
	dataName    = "data"
	logsName    = "logs"
	tmpName     = "tmp"
	localName   = "local"
	secretsName = "secrets"
	privateName = "private"
)

// LayersName is the directory, beside those of the tasks, in which overlays keep their working files.
const LayersName = ".overlay"

// Dir is the absolute path of one allocation's directory, which need not exist yet.
type Dir string

// New returns the directory of an allocation under root, the client's absolute alloc_dir.
func New(root, allocID string) Dir { return Dir(filepath.Join(root, allocID)) }

// Shared is the directory that the allocation's tasks share, NOMAD_ALLOC_DIR.
func (d Dir) Shared() string { return filepath.Join(string(d), sharedName) }

// Task returns the directory of one of the allocation's tasks.
func (d Dir) Task(name string) TaskDir { return TaskDir{Alloc: d, Name: name} }

// TaskDir is one task's directory.
type TaskDir struct {
	Alloc Dir
	Name  string
}

// Path is the directory itself, in which the task starts.
func (t TaskDir) Path() string { return filepath.Join(string(t.Alloc), t.Name) }

// Local is NOMAD_TASK_DIR.
func (t TaskDir) Local() string { return filepath.Join(t.Path(), localName) }

// Secrets is NOMAD_SECRETS_DIR.
func (t TaskDir) Secrets() string { return filepath.Join(t.Path(), secretsName) }

// Private holds what the agent keeps for the task, and never serves.
func (t TaskDir) Private() string { return filepath.Join(t.Path(), privateName) }

// IsSecret reports whether a path is, or lies in, a task's secrets or private
// directory. The path is relative to the allocation's directory, clean, and
// free of links. Case is ignored, as some file systems ignore it.
func IsSecret(path string) bool {
	top, rest, _ := strings.Cut(path, "/")
	second, _, _ := strings.Cut(rest, "/")
	return top != sharedName && (strings.EqualFold(second, secretsName) || strings.EqualFold(second, privateName))
}

// Within returns where a path from a job lies, relative to the allocation's
// directory, and false if that is outside it. The path starts at the task's
// directory, even if it is absolute, unless it starts with the allocation's.
// Only the text is judged: open the result through an os.Root.
func (t TaskDir) Within(path string) (string, bool) {
	if rest, ok := strings.CutPrefix(path+"/", string(t.Alloc)+"/"); ok {
		path = filepath.Join(".", rest)
	} else {
		path = filepath.Join(t.Name, path)
	}
	return path, filepath.IsLocal(path)
}
