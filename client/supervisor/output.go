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

// output carries one of a task's streams from its FIFO to its log.
type output struct {
	fifo *os.File
	raw  syscall.RawConn
	log  *rotator
}

func openOutput(path string, log *rotator) (*output, error) {
	fifo, err := openFIFO(path, syscall.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	raw, err := fifo.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, fifo.Close())
	}
	return &output{fifo: fifo, raw: raw, log: log}, nil
}

// copy runs until finish, then drains the FIFO and closes everything.
func (o *output) copy() {
	defer o.fifo.Close()
	defer o.log.close()
	for o.raw.Read(o.move) == nil {
	}
	// The bound is the most that a FIFO can hold: a process that escaped the task may write for ever.
	const maxChunks = 16
	_ = o.raw.Control(func(fd uintptr) {
		for i := 0; i < maxChunks && o.move(fd); i++ {
		}
	})
}

// finish tells copy that the task's processes have written all that they will.
func (o *output) finish() { _ = o.fifo.SetReadDeadline(time.Unix(1, 0)) }

// move logs one chunk, and reports whether there may be another.
func (o *output) move(fd uintptr) bool {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		o.log.write(buffer[:n])
	}
	return n > 0 || errors.Is(err, syscall.EINTR)
}
