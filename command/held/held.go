// Package held tells users of held allocations, and how to start them again.
// What is held is the servers' definition, [model.Allocation.Held].
package held

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
)

// Among returns the allocations that are held, and whose replacement nobody has asked for yet.
// Job is the current version of theirs.
func Among(allocs []*api.AllocationListStub, job *api.Job) (held []*api.AllocationListStub) {
	var current *model.Job
	for _, stub := range allocs {
		if stub.ClientStatus != api.AllocClientStatusFailed {
			continue
		}
		if current == nil {
			current = asModel[model.Job](job)
		}
		if isHeld(asModel[model.Allocation](stub), current) {
			held = append(held, stub)
		}
	}
	return held
}

// Is is Among for one whole allocation.
func Is(alloc *api.Allocation, job *api.Job) bool {
	return isHeld(asModel[model.Allocation](alloc), asModel[model.Job](job))
}

func isHeld(alloc *model.Allocation, job *model.Job) bool {
	return alloc.Held(job) && !alloc.DesiredTransition.ShouldForceReschedule()
}

// asModel turns an answer of the API back into what the servers encoded.
func asModel[M any](answer any) *M {
	var stored M
	text, _ := json.Marshal(answer)   // it was decoded from JSON
	_ = json.Unmarshal(text, &stored) // a field that a newer server has reshaped stays empty
	return &stored
}

const forceFlag = "-force-reschedule"

// Command returns the command that starts a job's held allocations again.
func Command(namespace, jobID string) string {
	command := quote.Nomad("job eval " + forceFlag)
	if os.Getenv("NOMAD_NAMESPACE") != "" {
		return command.Pinned(namespace).Line(jobID)
	}
	return command.In(namespace).Line(jobID)
}

// Explain adds the way back to the refusal to restart a failed allocation.
// Its client says as much, but only while it is up and remembers the allocation.
func Explain(refusal error, alloc *api.Allocation) error {
	if !asModel[model.Allocation](alloc).AwaitsReplacement() || strings.Contains(refusal.Error(), forceFlag) {
		return refusal
	}
	return fmt.Errorf("%w; it has failed; replace it with: %s", refusal, Command(alloc.Namespace, alloc.JobID))
}
