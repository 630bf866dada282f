package why

import (
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/model"
)

const (
	// maxQuestions bounds the calls to nodes that one explanation causes.
	maxQuestions = 16
	// LogBytes is how much of the end of a log a Reply should hold.
	LogBytes = 4096
	// logLines is how many lines of that are shown.
	logLines = 5
)

// Question is for an allocation's node.
type Question struct {
	AllocID string
	// StderrOf names the task whose standard error is wanted. If it is empty, the allocation's checks are.
	StderrOf string
}

// Outcome is how a question fared.
type Outcome uint8

const (
	Unreachable Outcome = iota + 1 // there is no way to the node, or it was silent
	Declined                       // the node is there, and has no such allocation or log
	Answered
)

// Reply is what came of a Question.
type Reply struct {
	Outcome Outcome // zero if it has not been asked
	Stderr  []byte
	Checks  map[string]*model.CheckResult // by ID
}

// ask returns the reply to a question about an allocation, or notes that one is wanted.
// If the node cannot be reached, it says so in the finding.
func (in *inquiry) ask(f finding, a *model.Allocation, stderrOf string) Reply {
	q := Question{AllocID: a.ID, StderrOf: stderrOf}
	reply, known := in.Replies[q]
	switch node, exists := in.State.Node(a.NodeID); {
	case !exists || outOfReach(node):
		reply.Outcome = Unreachable
	case !known && len(in.questions) < maxQuestions && !slices.Contains(in.questions, q):
		in.questions = append(in.questions, q)
	}
	if reply.Outcome == Unreachable {
		f.note("Node %s cannot be reached.", in.nodeOf(a))
	}
	return reply
}

func outOfReach(node *model.Node) bool {
	return node.Status == model.NodeDown || node.Status == model.NodeDisconnected
}

// attachLog adds the end of a task's standard error, if it has ever run.
func (in *inquiry) attachLog(f finding, a *model.Allocation, task string) {
	if state := a.TaskStates[task]; state == nil || state.StartedAt.IsZero() || !in.sees(in.Sight.Logs, hiddenLogs) {
		return
	}
	reply := in.ask(f, a, task)
	switch lines := lastLines(reply.Stderr); {
	case reply.Outcome == Declined:
		f.note("The node has no log of the task.")
	case reply.Outcome != Answered:
	case len(lines) == 0:
		f.note("The task wrote nothing to its standard error.")
		f.advise("Read its standard output", in.command("alloc logs").Line(short(a.ID), task))
	default:
		f.Log = &model.LogTail{AllocID: a.ID, Task: task, Lines: lines}
		f.advise("Read the whole log", in.command("alloc logs -stderr").Line(short(a.ID), task))
	}
}

func lastLines(log []byte) []string {
	var lines []string
	for line := range strings.Lines(string(log)) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, strings.ReplaceAll(line, "\t", "    "))
		}
	}
	if len(log) >= LogBytes && len(lines) > 1 { // the first has lost its start
		lines = lines[1:]
	}
	return lines[max(0, len(lines)-logLines):]
}
