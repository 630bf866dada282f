package nomad

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func jobActions(_ context.Context, now *state.Reader, req *op.JobRequest) (*op.JobActionsReply, error) {
	job, ok := now.Job(jobNamed(req, req.JobID))
	if !ok {
		return nil, fmt.Errorf("Unknown job %q", req.JobID)
	}
	reply := &op.JobActionsReply{}
	reply.Index = job.ModifyIndex
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			for _, action := range task.Actions {
				reply.Actions = append(reply.Actions, &op.JobAction{Action: *action, TaskGroupName: group.Name, TaskName: task.Name})
			}
		}
	}
	return reply, nil
}
