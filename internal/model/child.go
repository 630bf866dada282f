package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxPayloadSize bounds a dispatch's payload, before compression.
const MaxPayloadSize = 16 << 10

// Dispatch is what one launch of a parameterized job is given.
type Dispatch struct {
	Meta             map[string]string
	Payload          []byte // compressed with snappy, as jobs store it
	IDPrefix         string
	IdempotencyToken string
	Priority         int // 0 for the parent's
}

// LaunchesOnSchedule reports whether the job, which may be nil, is due to launch periodic children.
// One that is also parameterized does not: its dispatched children do.
func (j *Job) LaunchesOnSchedule() bool {
	return j != nil && j.IsPeriodic() && j.Periodic.Enabled && !j.Stop && !j.IsParameterized()
}

// PeriodicChild returns the job that a periodic job launches at that time.
func (j *Job) PeriodicChild(at time.Time) *Job {
	child := j.child("periodic-" + strconv.FormatInt(at.Unix(), 10))
	child.Periodic = nil
	return child
}

// DispatchedChild returns the job that a dispatch launches, or why there is none.
// Nonce tells apart the dispatches of one second.
func (j *Job) DispatchedChild(d Dispatch, at time.Time, nonce string) (*Job, error) {
	switch {
	case !j.IsParameterized():
		return nil, fmt.Errorf("Specified job %q is not a parameterized job", j.ID)
	case j.Stop:
		return nil, fmt.Errorf("Specified job %q is stopped", j.ID)
	case strings.Contains(d.IDPrefix, "\x00"):
		return nil, fmt.Errorf("the ID prefix %q holds a null character", d.IDPrefix)
	}
	if err := j.ParameterizedJob.check(d); err != nil {
		return nil, err
	}
	name := "dispatch-"
	if d.IDPrefix != "" {
		name += d.IDPrefix + "-"
	}
	child := j.child(name + strconv.FormatInt(at.Unix(), 10) + "-" + nonce)
	child.Dispatched, child.DispatchIdempotencyToken, child.Payload = true, d.IdempotencyToken, d.Payload
	if d.Priority != 0 {
		child.Priority = d.Priority
	}
	if len(d.Meta) > 0 {
		child.Meta = make(map[string]string, len(j.Meta)+len(d.Meta))
		maps.Copy(child.Meta, j.Meta)
		maps.Copy(child.Meta, d.Meta)
	}
	return child, nil
}

// TrialChild returns an ordinary job that asks for what each launch of a parent would.
func (j *Job) TrialChild(nonce string) *Job {
	child := j.child("trial-" + nonce)
	child.Periodic, child.ParameterizedJob = nil, nil
	return child
}

// child shares all but its name with the parent.
func (j *Job) child(name string) *Job {
	child := *j
	child.ParentID, child.ID = j.ID, j.ID+"/"+name
	child.Name = child.ID
	return &child
}

func (c *ParameterizedJobConfig) check(d Dispatch) error {
	undeclared := slices.DeleteFunc(slices.Sorted(maps.Keys(d.Meta)), func(name string) bool {
		return slices.Contains(c.MetaRequired, name) || slices.Contains(c.MetaOptional, name)
	})
	missing := slices.DeleteFunc(slices.Clone(c.MetaRequired), func(name string) bool {
		_, given := d.Meta[name]
		return given
	})
	switch {
	case c.Payload == PayloadRequired && len(d.Payload) == 0:
		return errors.New("Payload is not provided but required by parameterized job")
	case c.Payload == PayloadForbidden && len(d.Payload) > 0:
		return errors.New("Payload provided but forbidden by parameterized job")
	case len(undeclared) > 0:
		return fmt.Errorf("Dispatch request included unpermitted metadata keys: %v", undeclared)
	case len(missing) > 0:
		return fmt.Errorf("Dispatch did not provide required meta keys: %v", missing)
	}
	return nil
}
