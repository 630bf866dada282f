package nomad

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// admit completes a submitted job in place, and refuses it unless it is valid and Drover can run it.
func (s *Server) admit(job *model.Job, head *op.Envelope) (warnings []string, err error) {
	if warnings, err = s.check(job, head); err != nil {
		return nil, err
	}
	return warnings, refuseUnsupported(job)
}

// refuseUnsupported is also for stored versions, which may have come in a snapshot of Nomad's.
func refuseUnsupported(job *model.Job) error {
	if lacking := job.Unsupported(); len(lacking) > 0 {
		return op.BadRequest("job %q uses what Drover does not support yet: %s", job.ID, strings.Join(lacking, "; "))
	}
	return nil
}

// refuseUnsupportedJob keeps such a job from getting allocations. One that does not exist is for the command to refuse.
func (s *Server) refuseUnsupportedJob(id model.NamespacedID) error {
	if job, ok := s.store.Read().Job(id); ok {
		return refuseUnsupported(job)
	}
	return nil
}

// check completes a submitted job in place, and validates it.
func (s *Server) check(job *model.Job, head *op.Envelope) (warnings []string, err error) {
	if job == nil {
		return nil, op.BadRequest("Job must be specified")
	}
	job.Namespace, job.Region = cmp.Or(job.Namespace, head.Namespace), cmp.Or(job.Region, head.Region)
	if job.Namespace != head.Namespace {
		return nil, fmt.Errorf("mismatched request namespace in request: %q, %q", head.Namespace, job.Namespace)
	}
	job.Priority = cmp.Or(job.Priority, s.config.Jobs.DefaultPriority)
	if err := job.Normalize(); err != nil {
		return nil, err
	}
	job.AddConsulIdentities(s.config.ConsulIdentities)
	if warnings, err = job.AddVaultIdentities(s.config.Vaults); err != nil {
		return nil, err
	}
	warnings = append(warnings, job.Warnings()...)
	if !s.oversubscribes(job.NodePool) {
		warnings = append(warnings, job.OversubscriptionWarnings()...)
	}
	return warnings, job.ValidateWithin(model.JobLimits{MaxPriority: s.config.Jobs.MaxPriority, MaxCount: s.config.Jobs.MaxCount})
}

func (s *Server) oversubscribes(poolName string) bool {
	now := s.store.Read()
	if pool, ok := now.NodePool(poolName); ok && pool.SchedulerConfiguration != nil {
		if own := pool.SchedulerConfiguration.MemoryOversubscriptionEnabled; own != nil {
			return *own
		}
	}
	return now.SchedulerConfig().MemoryOversubscriptionEnabled
}

// validateJob accepts all that is valid in Nomad, and warns of what registration would refuse.
func (s *Server) validateJob(_ context.Context, req *op.JobValidateRequest) (*op.JobValidateReply, error) {
	reply := &op.JobValidateReply{DriverConfigValidated: true}
	warnings, err := s.check(req.Job, req.Head())
	if err != nil {
		reply.ValidationErrors, reply.Error = model.ProblemsOf(err), err.Error()
	} else {
		warnings = append(warnings, req.Job.UnsupportedWarnings()...)
	}
	reply.Warnings = model.FormatWarnings(warnings)
	return reply, nil
}
