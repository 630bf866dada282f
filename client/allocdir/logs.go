package allocdir

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// LogsPath is the directory of log files, relative to the allocation's.
const LogsPath = sharedName + "/" + logsName

// Stream is one of a task's two outputs.
type Stream string

// The streams, as file names and the API spell them.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// Log is the series of numbered files that holds one stream of one task.
type Log struct {
	Task   TaskDir
	Stream Stream
}

// FileName is the name of the file with an index.
func (l Log) FileName(index int) string { return l.prefix() + strconv.Itoa(index) }

func (l Log) prefix() string { return l.Task.Name + "." + string(l.Stream) + "." }

// OpenDir opens the directory that holds the files.
func (l Log) OpenDir() (*os.File, error) {
	top, err := l.Task.Alloc.open()
	if err != nil {
		return nil, err
	}
	defer top.Close()
	shared, err := openDirAt(top, sharedName)
	if err != nil {
		return nil, err
	}
	defer shared.Close()
	return openDirAt(shared, logsName)
}

// Indexes lists the log's files, oldest first, from a directory fresh from OpenDir.
func (l Log) Indexes(dir *os.File) ([]int, error) {
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	var indexes []int
	for _, name := range names {
		index, err := strconv.Atoi(strings.TrimPrefix(name, l.prefix()))
		if err == nil && index >= 0 && name == l.FileName(index) {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	return indexes, nil
}
