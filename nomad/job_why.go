package nomad

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/place"
	"github.com/drover-sched/drover/scheduler/why"
)

// nodePatience is how long an explanation waits for nodes. They are asked at once.
const nodePatience = 2 * time.Second

// explainJob waits first and explains after, since an explanation is costly, and tells times from the present.
func (s *Server) explainJob(ctx context.Context, req *op.JobExplainRequest) (*op.JobExplainReply, error) {
	reply, err := blockingRead(ctx, s, op.ExplainJob, req, watchExplanation)
	if err != nil {
		return nil, err
	}
	now, at := s.store.Read(), time.Now()
	if ctx, err = s.authorise(ctx, now, op.ExplainJob.Access, req); err != nil {
		return nil, err
	}
	job, ok := now.Job(jobNamed(req, req.JobID))
	if !ok {
		return reply, nil
	}
	facts := s.factsAbout(ctx, now, job)
	if !req.Brief {
		facts.Replies = s.askNodes(ctx, req.Head(), why.Questions(facts, at))
	}
	reply.Explanation = why.Explain(facts, at)
	return reply, nil
}

// watchExplanation reads the start of each range whose change should bring a new explanation.
func watchExplanation(_ context.Context, now *state.Reader, req *op.JobExplainRequest) (*op.JobExplainReply, error) {
	id := jobNamed(req, req.JobID)
	now.Job(id)
	now.Schedule(id)
	now.SchedulerConfig()
	watchRange(now.JobAllocs(id))
	watchRange(now.JobEvals(id))
	watchRange(now.JobDeployments(id))
	watchRange(now.Children(id))
	watchRange(now.Nodes())
	return &op.JobExplainReply{}, nil
}

func watchRange[Row any](rows iter.Seq[Row]) {
	for range rows {
		return
	}
}

func (s *Server) factsAbout(ctx context.Context, now *state.Reader, job *model.Job) why.Facts {
	rights := rightsOf(ctx)
	reads := func(scope op.Scope) bool { return rights.Allow(op.Demand{Scope: scope, Needs: op.CapRead}) }
	facts := why.Facts{
		State: now, Job: job,
		Sight: why.Sight{
			Nodes: reads(op.ScopeNode), SchedulerConfig: reads(op.ScopeOperator), Agents: reads(op.ScopeAgent),
			Logs:    rights.InNamespace(job.Namespace, op.CapReadLogs),
			Volumes: rights.InNamespace(job.Namespace, op.CapHostVolumeRead),
			JobsIn:  func(namespace string) bool { return rights.InNamespace(namespace, op.CapReadJob) },
		},
		LastHeard: func(string) (time.Time, bool) { return time.Time{}, false },
	}
	if schedule, ok := now.Schedule(job.Key()); ok {
		facts.LastLaunch = schedule.Since
	}
	t, err := s.currentTerm()
	if err != nil { // a follower answers a stale read
		facts.Fleet = place.NewFleet(now.Nodes())
		return facts
	}
	shift := s.crew.Shift()
	facts.Fleet, facts.LastHeard = t.planner.FleetAt(now), t.heartbeats.LastHeard
	facts.Unscheduled = shift.NumSchedulers == 0 || !slices.Contains(shift.EnabledSchedulers, job.Type)
	return facts
}

// askNodes asks with the caller's token, so that each node applies its own rules too.
func (s *Server) askNodes(ctx context.Context, caller *op.Envelope, questions []why.Question) map[why.Question]why.Reply {
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	type answer struct {
		why.Question
		why.Reply
	}
	// A call on a connection that is jammed can outlast its context, so none is waited for.
	answers := make(chan answer, len(questions))
	replies := map[why.Question]why.Reply{}
	head := op.Envelope{Region: caller.Region, Namespace: caller.Namespace, AuthToken: caller.AuthToken}
	for _, q := range questions {
		replies[q] = why.Reply{Outcome: why.Unreachable}
		go func() { answers <- answer{q, s.askNode(ctx, head, q)} }()
	}
	for range questions {
		select {
		case a := <-answers:
			replies[a.Question] = a.Reply
		case <-ctx.Done():
			return replies
		}
	}
	return replies
}

func (s *Server) askNode(ctx context.Context, head op.Envelope, q why.Question) why.Reply {
	about := op.OnAlloc{QueryOptions: op.QueryOptions{Envelope: head}, AllocID: q.AllocID}
	if q.StderrOf != "" {
		tail, err := s.stderrTail(ctx, about, q.StderrOf)
		return why.Reply{Outcome: outcomeOf(ctx, err), Stderr: tail}
	}
	checks, err := op.AllocChecks.Call(ctx, s, &about)
	if err != nil {
		return why.Reply{Outcome: outcomeOf(ctx, err)}
	}
	return why.Reply{Outcome: why.Answered, Checks: checks.Results}
}

// outcomeOf tells an error that a node gave from one that was met on the way to it. A stream that is cut off may end without any.
func outcomeOf(ctx context.Context, err error) why.Outcome {
	if ctx.Err() != nil || errors.Is(err, op.ErrNoNodePath) {
		return why.Unreachable
	}
	if err == nil {
		return why.Answered
	}
	_, remote := errors.AsType[op.RemoteError](err)
	if status, _ := op.Status(err); remote || status != http.StatusInternalServerError {
		return why.Declined
	}
	return why.Unreachable
}

func (s *Server) stderrTail(ctx context.Context, about op.OnAlloc, task string) (tail []byte, _ error) {
	req := &op.LogsRequest{OnAlloc: about, Task: task, LogType: op.Stderr, Origin: op.OriginEnd, Offset: why.LogBytes, PlainText: true}
	for payload, err := range op.StreamLogs.Frames(ctx, s, req) {
		if err != nil {
			return nil, err
		}
		if tail = append(tail, payload...); len(tail) >= why.LogBytes { // a task that runs may write faster than this reads
			break
		}
	}
	return tail, nil
}
