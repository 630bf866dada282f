package nomad

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// hollow gives each pointer, list and map in v one element, down to that depth, where the elements are null.
func hollow(v reflect.Value, depth int, text string) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.String:
		v.SetString(text)
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			hollow(field, depth, text)
		}
	case kind == reflect.Pointer && depth > 0:
		v.Set(reflect.New(v.Type().Elem()))
		hollow(v.Elem(), depth-1, text)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		hollow(v.Index(0), depth, text)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		hollow(key, depth, text)
		hollow(value, depth, text)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	}
}

// callSafely fails the test, and lets it go on, if the call meets a bug.
func callSafely(t *testing.T, s *Server, d *op.Decl, req op.Request, what string) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if bug, ok := errors.AsType[*op.BugError](s.Call(ctx, d, req, d.NewReply())); ok {
		t.Errorf("%s, %s: %v\n%s", d.Name, what, bug.Cause, bug.Stack)
	}
}

// startWithWork starts a server that has a node and a job.
func startWithWork(t *testing.T) (*Server, *model.Node, *model.Job) {
	s, node, job := startServers(t, 1, RPCConfig{})[0], modeltest.Node(), modeltest.ServiceJob()
	_, _, err := state.Commit(t.Context(), s.consensus, state.RegisterNode{Node: node})
	must.NoError(t, err)
	_, _, err = state.Commit(t.Context(), s.consensus, state.RegisterJob{Job: job})
	must.NoError(t, err)
	return s, node, job
}

func TestNoOperationTripsOverANull(t *testing.T) {
	s, node, job := startWithWork(t)
	for _, d := range op.All() {
		if d.Streams {
			continue
		}
		for _, text := range []string{"", job.ID, node.ID, "default"} {
			for depth := range 7 {
				req := d.NewRequest()
				hollow(reflect.ValueOf(req).Elem(), depth, text)
				*req.Head() = op.Envelope{Region: "global", AuthToken: node.SecretID}
				if query, ok := req.(op.Query); ok {
					query.Options().Filter = ""
				}
				callSafely(t, s, d, req, fmt.Sprintf("%q to depth %d", text, depth))
			}
		}
	}
}

func TestNoFilterTripsOverAField(t *testing.T) {
	s, _, _ := startWithWork(t)
	for _, form := range []string{`%s is empty`, `%s == "1"`, `"1" in %s`, `%s matches "1"`, `%s.x == 1`, `any %s as x { x == 1 }`} {
		for field := range reflect.TypeFor[model.Job]().Fields() {
			req := &op.JobListRequest{}
			req.Region, req.Filter = "global", fmt.Sprintf(form, field.Name)
			callSafely(t, s, op.ListJobs.Decl, req, req.Filter)
		}
	}
}
