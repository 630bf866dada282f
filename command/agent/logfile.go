package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// rotation says when a log file is put aside, and how many such files stay.
type rotation struct {
	bytes int64 // 0 for any size
	age   time.Duration
	keep  int // 0 keeps all, and less than 0 none
}

// logFile is the agent's log on disk. On rotation, nomad.log becomes
// nomad-<Unix nanoseconds>.log, the name that log shippers know from Nomad.
type logFile struct {
	stem, ext string
	rotation  rotation

	mu     sync.Mutex // guards the rest
	file   *os.File
	size   int64
	opened time.Time
}

// logPath returns the file that log_file names: itself, or nomad.log in it if it ends with a slash.
func logPath(setting string) string {
	if strings.HasSuffix(setting, "/") {
		return setting + "nomad.log"
	}
	return setting
}

func openLogFile(setting string, r rotation) (*logFile, error) {
	path := logPath(setting)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	ext := filepath.Ext(path)
	l := &logFile{stem: strings.TrimSuffix(path, ext), ext: ext, rotation: r}
	return l, l.open(time.Now())
}

func (l *logFile) open(now time.Time) error {
	file, err := os.OpenFile(l.stem+l.ext, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.size, l.opened = file, info.Size(), now
	return nil
}

func (l *logFile) write(line []byte, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rotateErr error
	if l.rotation.bytes > 0 && l.size >= l.rotation.bytes || now.Sub(l.opened) >= l.rotation.age {
		aside := fmt.Sprintf("%s-%d%s", l.stem, now.UnixNano(), cmp.Or(l.ext, ".log"))
		rotateErr = errors.Join(os.Rename(l.stem+l.ext, aside), l.open(now), l.prune())
	}
	n, err := l.file.Write(line)
	l.size += int64(n)
	return errors.Join(rotateErr, err)
}

func (l *logFile) prune() error {
	if l.rotation.keep == 0 {
		return nil
	}
	dir := filepath.Dir(l.stem)
	entries, err := os.ReadDir(dir)
	var old []string // oldest first
	for _, entry := range entries {
		stamp, hasStem := strings.CutPrefix(entry.Name(), filepath.Base(l.stem)+"-")
		stamp, hasExt := strings.CutSuffix(stamp, cmp.Or(l.ext, ".log"))
		if _, err := strconv.ParseUint(stamp, 10, 64); hasStem && hasExt && len(stamp) == 19 && err == nil {
			old = append(old, filepath.Join(dir, entry.Name()))
		}
	}
	for _, name := range old[:max(len(old)-max(l.rotation.keep, 0), 0)] {
		err = errors.Join(err, os.Remove(name))
	}
	return err
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.file.Close()
}
