package supervisor

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
)

var streams = [...]allocdir.Stream{allocdir.Stdout, allocdir.Stderr}

// chunk holds a FIFO's usual capacity. A stream borrows one only while it has data.
type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// makeFIFO creates a FIFO and returns the task's end. That is open for reading
// too, so the task gets no SIGPIPE and loses nothing while it has no supervisor.
func makeFIFO(path string, owner *User) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	if owner != nil { // so that the task can open /dev/stdout
		if err := os.Chown(path, int(owner.UID), int(owner.GID)); err != nil {
			return nil, err
		}
	}
	return openFIFO(path, 0)
}

// openFIFO avoids os.OpenFile, which chooses for itself whether a FIFO blocks.
func openFIFO(path string, flags int) (*os.File, error) {
	fd, err := syscall.Open(path, flags|syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// output carries what a process writes out of a FIFO, pipe or terminal that does not block.
type output struct {
	fifo  *os.File
	raw   syscall.RawConn
	write func([]byte)
}

func newOutput(fifo *os.File, write func([]byte)) (*output, error) {
	raw, err := fifo.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, fifo.Close())
	}
	return &output{fifo: fifo, raw: raw, write: write}, nil
}

// copy runs until finish, then drains the FIFO and closes it.
func (o *output) copy() {
	defer o.fifo.Close()
	for o.raw.Read(func(fd uintptr) bool { return o.move(fd) > 0 }) == nil {
	}
	// The bound is the most that a FIFO can hold: a process that escaped the task may write for ever.
	const maxBytes = 1 << 20
	_ = o.raw.Control(func(fd uintptr) {
		for total, n := 0, 1; total < maxBytes && n > 0; total += n {
			n = o.move(fd)
		}
	})
}

// finish tells copy that the task's processes have written all that they will.
func (o *output) finish() { _ = o.fifo.SetReadDeadline(time.Unix(1, 0)) }

// move passes on one chunk, and returns its size: 0 if there is none now.
func (o *output) move(fd uintptr) int {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	for errors.Is(err, syscall.EINTR) {
		n, err = syscall.Read(int(fd), buffer[:])
	}
	if n > 0 {
		o.write(buffer[:n])
	}
	return max(n, 0)
}
