// Package supervisor keeps tasks alive apart from the agent. One long-lived
// process per client, the same binary under Command, starts the tasks, reaps
// them, rotates their logs and records how they ended. Client is the agent's
// side; it starts that process, and a successor whenever it dies.
//
// The two meet in one directory, which only the agent's user may enter:
//
//	lock                    held by the supervisor for as long as it lives
//	socket                  one connection per call: a request, then a reply
//	log                     the supervisor's own errors
//	runs/<ID>.json          a run's record, all that a successor needs
//	runs/<ID>.std{out,err}  the FIFOs that a running task writes to
package supervisor

import (
	"bufio"
	"errors"
	"io"
	"syscall"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/sandbox"
)

// protocolVersion is the version of requests and records. After an upgrade, an
// agent talks to the supervisor that the previous binary left running. So fields
// and calls are only ever added; a request that an older supervisor would
// honour only in part must carry a higher version, which that one refuses.
const protocolVersion = 1

const (
	lockName   = "lock"
	socketName = "socket"
	logName    = "log"
	runsName   = "runs"

	maxMessageBytes = 32 << 20
)

// Process is a program to run as a task.
type Process struct {
	Path    string
	Args    []string // with the program's name first
	Env     []string
	WorkDir string
	// User is nil to run as the supervisor does.
	User        *User
	OOMScoreAdj int
	Network     Network
	// Sandbox isolates it. Path is then unused, and Args and WorkDir name what is inside.
	Sandbox *sandbox.Spec
	// Resources are enforced as far as the host's cgroups allow, and with a Sandbox they must allow it.
	Resources driver.Resources
	Placement Placement
	// Terminal makes the standard input the controlling terminal.
	Terminal bool
	// Task says where the logs go.
	Task allocdir.TaskDir
	Logs driver.Logs
}

// Network is a process's place in its allocation's network. The zero value is the host's.
type Network struct {
	// Namespace is the path of a network namespace.
	Namespace string
	Hostname  string
}

// User is the identity of a process.
type User struct {
	UID, GID uint32
	Groups   []uint32
}

type call string

const (
	callAttach  call = "attach" // stays open, so each side learns of the other's end
	callStart   call = "start"
	callRecover call = "recover"
	callWait    call = "wait"
	callSignal  call = "signal"
	callKill    call = "kill"
	callExec    call = "exec" // brings three files; hanging up kills the command
	callRelease call = "release"
	callKeepOff call = "keep-off"
)

type request struct {
	Version int
	Call    call
	ID      driver.RunID
	Process *Process
	Signal  syscall.Signal
	// Reserved are the node's reserved cores, with callAttach and callKeepOff.
	Reserved []uint16
}

type reply struct {
	// Version is the highest that the supervisor understands.
	Version     int
	Run         driver.Run
	Error       string
	NoRun       bool
	Recoverable bool
}

func newReply(run driver.Run, err error) reply {
	r := reply{Version: protocolVersion, Run: run}
	if err != nil {
		r.Error, r.NoRun, r.Recoverable = err.Error(), errors.Is(err, driver.ErrNoRun), driver.IsRecoverable(err)
	}
	return r
}

// result undoes newReply.
func (r reply) result() (driver.Run, error) {
	switch {
	case r.NoRun:
		return r.Run, driver.ErrNoRun
	case r.Recoverable:
		return r.Run, driver.Recoverable(errors.New(r.Error))
	case r.Error != "":
		return r.Run, errors.New(r.Error)
	}
	return r.Run, nil
}

// encoding is msgpack because JSON would alter arguments that are not UTF-8.
var encoding codec.MsgpackHandle

func send[T request | reply](w io.Writer, message T) error {
	var encoded []byte
	if err := codec.NewEncoderBytes(&encoded, &encoding).Encode(&message); err != nil {
		return err
	}
	_, err := w.Write(encoded)
	return err
}

func receive[T request | reply](r io.Reader) (T, error) {
	var message T
	err := codec.NewDecoder(bufio.NewReader(io.LimitReader(r, maxMessageBytes)), &encoding).Decode(&message)
	return message, err
}

// awaitHangup returns when a peer that has nothing more to say closes its end.
func awaitHangup(conn io.Reader) { _, _ = conn.Read(make([]byte, 1)) }
