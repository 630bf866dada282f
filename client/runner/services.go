package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

// withdrawPatience bounds how long a slow catalogue can hold up the stop of a task that has services.
const withdrawPatience = 2 * time.Second

// Checks returns the latest results of the allocation's checks, by their IDs.
func (r *Runner) Checks() map[string]*model.CheckResult { return r.checker.Results() }

// decide steps the machine. If that takes a service out of the catalogue, it is
// taken out first, and the step is made anew: so no kill comes before that, and
// shutdown delays count from then.
func (r *Runner) decide(ctx context.Context, event lifecycle.Event, now time.Time) []lifecycle.Effect {
	next, effects := r.machine.Step(event, now)
	wanted := r.resolveServices(next)
	if wanted.Withdraws(r.wanted) {
		patience, cancel := context.WithTimeout(ctx, withdrawPatience)
		for _, tried := range r.publish(ctx, wanted) {
			select {
			case <-tried:
			case <-patience.Done():
			}
		}
		cancel()
		next, effects = r.machine.Step(event, time.Now().Round(0))
		wanted = r.resolveServices(next)
	}
	if r.machine = next; !reflect.DeepEqual(wanted, r.wanted) {
		r.publish(ctx, wanted)
	}
	return effects
}

// publish returns the channels of services.Registrar.Want.
func (r *Runner) publish(ctx context.Context, wanted services.Wanted) (tried []<-chan struct{}) {
	for _, fault := range wanted.Faults {
		for _, t := range r.machine.State.Tasks {
			if !slices.Contains(r.wanted.Faults, fault) && (fault.Owner == "" || fault.Owner == t.Name) {
				r.spawn(ctx, func() lifecycle.Event { return lifecycle.Noted{Task: t.Name, Event: lifecycle.HookFailed(fault.Cause)} })
			}
		}
	}
	r.wanted = wanted
	r.checker.Want(ctx, wanted.Checks)
	for provider, registrar := range r.host.Registrars {
		tried = append(tried, registrar.Want(r.machine.Wish.Alloc.ID, wanted.In(provider)))
	}
	return tried
}

// NoteRefusal tells the tasks that a service belongs to why its catalogue will not have it.
func (r *Runner) NoteRefusal(ctx context.Context, service services.Service, cause error) {
	launch, _ := r.Launch(service.Owner) // a group's service can name no secret
	text := launch.Env.Conceal(fmt.Errorf("cannot register service %q: %w", service.ServiceName, cause)).Error()
	for task := range r.Status().TaskStates {
		if service.Owner == "" || service.Owner == task {
			_ = r.Ask(ctx, lifecycle.Noted{Task: task, Event: lifecycle.HookFailed(text)}) // only an allocation that is gone loses it
		}
	}
}

// execCheck is the Checker's services.Exec.
func (r *Runner) execCheck(ctx context.Context, task string, command driver.Command) (driver.Exit, error) {
	launch, ok := r.Launch(task)
	if !ok {
		return driver.Exit{}, driver.ErrNotRunning
	}
	command.Args = slices.Clone(command.Args)
	for i, arg := range command.Args {
		command.Args[i] = launch.Env.Expand(arg)
	}
	exit, err := r.host.Drivers[taskOf(r.Wish().Alloc, lifecycle.Run{Task: task}).Driver].Exec(ctx, launch.Spec, command)
	return exit, launch.Env.Conceal(err)
}

func (r *Runner) resolveServices(m lifecycle.Machine) services.Wanted {
	scopes := map[string]services.Scope{}
	return services.Resolve(m, r.env.Node, func(owner string) services.Scope {
		if _, known := scopes[owner]; !known {
			scopes[owner] = r.scope(m, owner)
		}
		return scopes[owner]
	})
}

func (r *Runner) scope(m lifecycle.Machine, owner string) services.Scope {
	alloc := m.Wish.Alloc
	if owner == "" {
		return services.Scope{Expand: taskenv.ForGroup(r.env, alloc, r.dir, m.NetworkStatus()).Expand}
	}
	if launch, ok := r.Launch(owner); ok {
		return services.Scope{Expand: launch.Env.Expand}
	}
	task := taskOf(alloc, lifecycle.Run{Task: owner})
	env := taskenv.New(r.env, alloc, task, r.dir.Task(owner), r.rootOf(task), taskenv.Extras{Network: m.NetworkStatus()})
	return services.Scope{Expand: env.Expand, Partial: true}
}

// unservable says why the group's services cannot be registered, if nothing has started yet.
// Later that is only an event: an update in place must not take down all that it touches.
func (r *Runner) unservable() error {
	m := r.machine
	if slices.ContainsFunc(m.State.Tasks, func(t lifecycle.Task) bool { return t.Runs > 0 }) {
		return nil
	}
	m.State.Blocked = false
	if m.AwaitsNetwork() { // any addresses will do, to find the faults that do not lie in them
		m.State.Network = &lifecycle.Network{Status: model.AllocNetworkStatus{Address: "0.0.0.0", AddressIPv6: "::"}}
	}
	var faults []error
	for _, fault := range r.resolveServices(m).Faults {
		faults = append(faults, errors.New(fault.Cause))
	}
	return errors.Join(faults...)
}
