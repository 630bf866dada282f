package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// patience is how long a user waits for an answer. By then the request has arrived, or never will.
const patience = maxDelay + time.Second

// ask makes a user's call, on a connection of its own.
func ask[Req op.Request, Reply any](w *world, o op.Op[Req, Reply], req Req) (*Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	server, err := w.desk.dial(ctx, ctx)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	req.Head().Region = envelope.Region
	return o.Call(ctx, server, req)
}

// order is ask for a call whose answer only goes into the story.
func order[Req op.Request, Reply any](w *world, about string, o op.Op[Req, Reply], req Req) error {
	w.tell("%s: %s", o.Name, about)
	_, err := ask(w, o, req)
	if err != nil {
		w.tell("%s failed: %v", o.Name, err)
	}
	return err
}

func (w *world) submit(id string) error {
	return order(w, id, op.RegisterJob, &op.JobRegisterRequest{Job: newJob(id)})
}

func (w *world) setConfig(value string) error {
	variable := &model.Variable{Items: model.VariableItems{"value": value}}
	variable.Path = configPath
	return order(w, value, op.ApplyVariable, &op.VariableApplyRequest{Op: op.VariableSet, Var: variable})
}

var workload = []string{webJob, stickyJob, heldJob, proxyJob, systemJob, batchJob}

// operate is the operator, who goes on whatever the answers are.
func (w *world) operate() {
	dice := w.dice("operator")
	_ = w.setConfig("first")
	for _, id := range workload {
		_ = w.submit(id)
	}
	for time.Sleep(time.Second); time.Since(w.began) < stormTime-patience; time.Sleep(upTo(dice, 4*time.Second)) {
		_ = w.act(w.dice("act"))
	}
}

func (w *world) act(dice *rand.Rand) error {
	id, m := oneOf(dice, workload...), oneOf(dice, w.machines...)
	switch dice.IntN(17) {
	case 0, 1, 2:
		return w.submit(id)
	case 3:
		job := newJob(webJob)
		job.TaskGroups[0].Count, job.TaskGroups[0].Tasks[0].Env = 1+dice.IntN(3), map[string]string{"V": fmt.Sprint(dice.IntN(3))}
		return order(w, "another web", op.RegisterJob, &op.JobRegisterRequest{Job: job})
	case 4:
		req := &op.JobDeregisterRequest{JobID: id, Purge: dice.IntN(2) == 0}
		return order(w, fmt.Sprint(req.JobID, ", purge ", req.Purge), op.DeregisterJob, req)
	case 5, 6:
		req := &op.JobEvaluateRequest{JobID: heldJob, EvalOptions: op.EvalOptions{ForceReschedule: dice.IntN(3) == 0}}
		return order(w, fmt.Sprint(heldJob, ", force ", req.EvalOptions.ForceReschedule), op.EvaluateJob, req)
	case 7, 8:
		return order(w, batchJob, op.DispatchJob, &op.JobDispatchRequest{JobID: batchJob})
	case 9, 10:
		return order(w, "now", op.CollectGarbage, &op.QueryOptions{})
	case 11:
		drain := &model.DrainStrategy{DrainSpec: model.DrainSpec{Deadline: 5 * time.Second}}
		return order(w, m.name, op.UpdateDrain, &op.DrainRequest{NodeID: m.id, DrainStrategy: drain})
	case 12:
		return w.undrain(m)
	case 13: // its children outlive it
		_ = order(w, batchJob+", purge true", op.DeregisterJob, &op.JobDeregisterRequest{JobID: batchJob, Purge: true})
		return w.submit(batchJob)
	}
	return w.setConfig(fmt.Sprint("at ", time.Since(w.began)))
}

func (w *world) undrain(m *machine) error {
	return order(w, m.name+" is eligible", op.UpdateDrain, &op.DrainRequest{NodeID: m.id, MarkEligible: true})
}
