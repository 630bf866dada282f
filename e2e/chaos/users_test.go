package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/promise"
)

// lateness bounds how long after it was sent an unanswered write may take effect. No fault outlasts its storm.
const lateness = stormTime

// call makes a request with a JSON body. Unlike the api module it never hides a status.
func (m *machine) call(method, path string, body *api.Variable) (status int, answer []byte, err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	req, err := http.NewRequest(method, m.url(path), bytes.NewReader(text))
	if err != nil {
		return 0, nil, err
	}
	resp, err := m.http.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, answer, err
}

// variableURL gives each round variables of its own.
func (r *round) variableURL(path string) string {
	return fmt.Sprintf("/v1/var/race/%d/%s", r.round, path)
}

// contend is a user who races the others for the counter and the lock, through any agent.
func (r *round) contend(ctx context.Context, dice *rand.Rand, name string) {
	anywhere := func() *machine { return oneOf(dice, r.machines()) }
	lock := &api.Variable{Lock: &api.VariableLock{ID: name, TTL: promise.LockTTL.String(), LockDelay: "1s"}}
	for n := 0; rest(ctx, between(dice, 0, 400*time.Millisecond)); n++ {
		if dice.IntN(2) == 0 {
			if r.write(anywhere(), promise.Call{Path: promise.LockPath, Verb: promise.Acquire, Value: name}, "lock-acquire", lock) == promise.Done {
				time.Sleep(between(dice, 0, 300*time.Millisecond))
				r.write(anywhere(), promise.Call{Path: promise.LockPath, Verb: promise.Release, Value: name}, "lock-release", lock)
			}
		} else if seen, index, err := r.readCounter(anywhere()); err == nil {
			time.Sleep(between(dice, 0, 300*time.Millisecond))
			c := promise.Call{Path: promise.CounterPath, Verb: promise.Swap, Expect: seen.Value, Value: fmt.Sprint(name, n), Basis: seen.Began}
			r.write(anywhere(), c, fmt.Sprint("cas=", index), &api.Variable{Items: api.VariableItems{"value": c.Value}})
		}
	}
}

func (r *round) readCounter(via *machine) (c promise.Call, index uint64, err error) {
	c = promise.Call{Path: promise.CounterPath, Verb: promise.Read, Outcome: promise.Done, Began: time.Now()}
	status, answer, err := via.call(http.MethodGet, r.variableURL(c.Path), nil)
	var counter api.Variable
	switch {
	case err != nil, status == http.StatusNotFound:
	case status == http.StatusOK:
		err = json.Unmarshal(answer, &counter)
	default:
		err = fmt.Errorf("status %d: %s", status, answer)
	}
	if err == nil {
		c.Value, c.Ended = counter.Items["value"], time.Now()
		r.ledger.Add(c)
	}
	return c, counter.ModifyIndex, err
}

func (r *round) write(via *machine, c promise.Call, query string, variable *api.Variable) promise.Outcome {
	c.Began = time.Now()
	status, _, err := via.call(http.MethodPut, r.variableURL(c.Path)+"?"+query, variable)
	switch c.Ended = time.Now(); {
	case errors.Is(err, syscall.ECONNREFUSED):
		return promise.Refused
	case status == http.StatusOK:
		c.Outcome = promise.Done
	case status == http.StatusConflict:
		c.Outcome = promise.Refused
	default:
		c.Outcome, c.Ended = promise.Unknown, c.Began.Add(lateness)
	}
	r.ledger.Add(c)
	return c.Outcome
}

func (r *round) checkLedger() bool {
	if !r.insist(func() error { _, _, err := r.readCounter(r.servers[0]); return err }) {
		return false
	}
	if err := r.ledger.Check(r.began); err != nil {
		r.breach(promise.Linearizable, "%v", err)
	}
	// A history in which nobody won, or nobody lost, would be linearizable too.
	for _, verb := range []promise.Verb{promise.Swap, promise.Acquire} {
		won, lost := r.ledger.Count(verb, promise.Done), r.ledger.Count(verb, promise.Refused)
		r.tell("%s: %d done, %d refused, %d unanswered", verb, won, lost, r.ledger.Count(verb, promise.Unknown))
		if won == 0 || lost == 0 {
			r.rig(fmt.Errorf("the users did not race: %s was done %d times, and refused %d times", verb, won, lost))
		}
	}
	return r.sound()
}
