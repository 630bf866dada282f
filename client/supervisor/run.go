package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/logrotate"
)

// run is one execution of a task. After start or adopt, only supervise changes it.
type run struct {
	files  runFiles
	rec    record
	logger hclog.Logger

	main    mainProcess // nil if it ended under an earlier supervisor
	outputs []loggedOutput

	life     context.Context // ends with the main process
	endLife  context.CancelFunc
	commands sync.RWMutex // each command holds it for reading

	killed atomic.Bool // it was sent SIGKILL from here
	ended  chan struct{}
	exit   driver.Exit // set before ended is closed
}

// loggedOutput is one of the task's streams, and the log that it goes to.
type loggedOutput struct {
	*output
	log *logrotate.Rotator
}

// mainProcess is the process whose end is the task's: a child or an orphan.
type mainProcess interface {
	// wait returns once it has ended and, without a cgroup, its process group has been killed.
	wait() driver.Exit
	// signal does nothing once it has ended, when its pid may be another's.
	signal(sig syscall.Signal) error
}

func newRun(files runFiles, rec record, logger hclog.Logger) *run {
	r := &run{files: files, rec: rec, logger: logger, ended: make(chan struct{})}
	r.life, r.endLife = context.WithCancel(context.Background())
	return r
}

// reserve records the run, and then makes its cgroups. After an error, here or of start, call discard.
func (r *run) reserve(limits driver.Resources, taken []uint16) error {
	if err := r.files.note(r.rec); err != nil {
		return fmt.Errorf("recording the task: %w", err)
	}
	err := r.rec.Cgroup.create()
	if err == nil {
		err = r.rec.Limiters.create(limits)
	}
	if err == nil {
		err = r.assignCores(taken)
	}
	if err != nil {
		return fmt.Errorf("preparing the task's cgroup: %w", err)
	}
	return nil
}

func (r *run) start(p *Process, parent *children) error {
	stdio, err := r.openStdio(p.User)
	defer closeAll(stdio)
	if err != nil {
		return fmt.Errorf("preparing the task's output: %w", err)
	}
	c, err := parent.spawn(p, stdio, place{holder: r.rec.Cgroup, limiters: r.rec.Limiters})
	if err != nil {
		return err
	}
	r.main, r.rec.Main = c, c.id
	r.note(record{Main: c.id})
	for _, o := range r.outputs {
		o.log.Prepare()
	}
	return nil
}

// openStdio returns the task's three standard files, or those opened before an error.
func (r *run) openStdio(owner *User) ([]*os.File, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if r.rec.Logs.Disabled {
		return []*os.File{null, null, null}, nil
	}
	stdio := []*os.File{null}
	for _, stream := range streams {
		file, err := makeFIFO(r.files.fifo(stream), owner)
		if err != nil {
			return stdio, err
		}
		stdio = append(stdio, file)
		if err := r.openOutput(stream); err != nil {
			return stdio, err
		}
	}
	return stdio, nil
}

func (r *run) openOutput(stream allocdir.Stream) error {
	log := logrotate.New(allocdir.Log{Task: r.rec.Task, Stream: stream}, r.rec.Logs, r.logger)
	fifo, err := openFIFO(r.files.fifo(stream), syscall.O_NONBLOCK)
	if err != nil {
		return err
	}
	o, err := newOutput(fifo, log.Write)
	if err == nil {
		r.outputs = append(r.outputs, loggedOutput{o, log})
	}
	return err
}

// adopt resumes a run whose supervisor died. If that happened just after the
// fork, the record names no process, and the run ends now with all it began.
func (r *run) adopt() {
	for _, stream := range streams {
		if err := r.openOutput(stream); err != nil && !errors.Is(err, os.ErrNotExist) {
			r.logger.Error("cannot resume the task's output", "error", err)
		}
	}
	if r.rec.Main.alive() {
		r.main = orphan{r.rec.Main}
	}
}

// supervise copies the run's output until its main process ends, then clears up.
func (r *run) supervise() {
	var copying sync.WaitGroup
	for _, o := range r.outputs {
		copying.Go(func() {
			defer o.log.Close()
			o.copy()
		})
	}
	exit := unknownExit()
	if r.main != nil {
		exit = r.main.wait()
	} else if r.rec.Cgroup == (cgroup{}) {
		killWriters(r.files)
	}
	const killedCode = 128 + int(syscall.SIGKILL) // a shell passes on that of its child
	exit.OutOfMemory = (exit.Code == killedCode || exit.Unknown) && !r.killed.Load() && r.rec.Limiters.sawOutOfMemory()
	r.endCommands()
	r.removeCgroup()
	for _, o := range r.outputs {
		o.finish()
	}
	copying.Wait()

	r.note(record{Exit: &exit})
	r.files.removeFIFOs()
	r.outputs, r.exit = nil, exit
	close(r.ended)
}

// discard removes all trace of a run that has no process.
func (r *run) discard() {
	for _, o := range r.outputs {
		o.fifo.Close()
	}
	r.removeCgroup()
	if err := r.files.remove(); err != nil {
		r.logger.Error("cannot remove the task's record", "error", err)
	}
}

func (r *run) removeCgroup() {
	for _, group := range append([]cgroup{r.rec.Cgroup}, r.rec.Limiters.beside(r.rec.Cgroup)...) {
		if err := group.destroy(); err != nil {
			r.logger.Error("cannot remove the task's cgroup", "error", err)
		}
	}
}

// note records a step that has happened; only a successor suffers if it cannot.
func (r *run) note(step record) {
	if err := r.files.note(step); err != nil {
		r.logger.Error("cannot update the task's record", "error", err)
	}
}

func (r *run) status() driver.Run {
	select {
	case <-r.ended:
		return driver.Run{StartedAt: r.rec.StartedAt, Exit: &r.exit}
	default:
		return driver.Run{StartedAt: r.rec.StartedAt, PID: r.rec.Main.PID, Cgroup: r.rec.Cgroup.Path, MemoryCgroup: r.rec.Limiters.Memory.Path}
	}
}

func (r *run) wait(ctx context.Context) error {
	select {
	case <-r.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *run) signal(sig syscall.Signal) error {
	if r.main == nil {
		return nil
	}
	if sig == syscall.SIGKILL {
		r.killed.Store(true)
	}
	if err := r.main.signal(sig); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// kill ends the main process, upon which supervise ends the others.
func (r *run) kill() error { return r.signal(syscall.SIGKILL) }

func unknownExit() driver.Exit { return driver.Exit{Code: -1, Unknown: true, At: time.Now()} }
