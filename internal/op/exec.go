package op

import "github.com/drover-sched/drover/internal/model"

// Commands inside tasks.
var (
	Exec       = stream[*ExecRequest]("Allocations.Exec", Node, inNamespace(CapAllocExec))
	JobActions = read[*JobRequest, JobActionsReply]("Job.GetActions", inNamespace(CapReadJob))
)

// ExecRequest runs Cmd, or else one of the task's actions. The two directions
// then differ: the caller writes each ExecInput as a bare msgpack value, and
// is answered in frames whose payload is an ExecOutput in JSON.
type ExecRequest struct {
	OnAlloc
	Task   string
	Cmd    []string
	Tty    bool
	JobID  string // with Action
	Action string
}

// ExecInput has one of its fields, or none to say that the caller is alive. Its JSON is the websocket's.
type ExecInput struct {
	Stdin   *ExecData     `json:"stdin,omitempty"`
	TtySize *TerminalSize `json:"tty_size,omitempty"`
}

// ExecOutput has one of its streams or, as the last, Exited and Result. An empty one says that the node is alive.
type ExecOutput struct {
	Stdout *ExecData   `json:"stdout,omitempty"`
	Stderr *ExecData   `json:"stderr,omitempty"`
	Exited bool        `json:"exited,omitempty"`
	Result *ExecResult `json:"result,omitempty"`
}

// ExecData is a piece of a standard stream, or its end.
type ExecData struct {
	Data  []byte `json:"data,omitempty"`
	Close bool   `json:"close,omitempty"`
}

// TerminalSize counts characters.
type TerminalSize struct {
	Height uint16 `json:"height,omitempty"`
	Width  uint16 `json:"width,omitempty"`
}

type ExecResult struct {
	ExitCode int `json:"exit_code,omitempty"`
}

type JobActionsReply struct {
	QueryMeta
	Actions []*JobAction
}

// JobAction is an action, and the task that has it.
type JobAction struct {
	model.Action
	TaskGroupName string
	TaskName      string
}
