package fleet

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// All reports share these parts, which are as large as a real client's.
var (
	began   = time.Now()
	healthy = &model.AllocDeploymentStatus{Healthy: new(true), Timestamp: began}

	startEvents = []*model.TaskEvent{
		{Type: "Received", Time: began.UnixNano(), DisplayMessage: "Task received by client"},
		{Type: "Task Setup", Time: began.UnixNano(), Message: "Building Task Directory", DisplayMessage: "Building Task Directory"},
		{Type: "Started", Time: began.UnixNano(), DisplayMessage: "Task started by client"},
	}
	exitEvent = &model.TaskEvent{Type: "Terminated", Time: began.UnixNano(), DisplayMessage: "Exit Code: 0"}

	runningTasks = map[string]*model.TaskState{TaskName: {State: "running", StartedAt: began, Events: startEvents}}
	endedTasks   = map[string]*model.TaskState{TaskName: {State: "dead", StartedAt: began, FinishedAt: began, Events: append(startEvents, exitEvent)}}
)

// statusOf returns the report of an allocation. One that runs is healthy at once.
func statusOf(alloc *model.Allocation, nodeID string, status model.ClientStatus) *model.Allocation {
	report := &model.Allocation{ID: alloc.ID, NodeID: nodeID, ClientStatus: status}
	if status.Terminal() {
		report.ClientDescription, report.TaskStates = "All tasks have completed", endedTasks
		return report
	}
	report.ClientDescription, report.TaskStates = "Tasks are running", runningTasks
	if alloc.DeploymentID != "" {
		report.DeploymentStatus = healthy
	}
	return report
}
