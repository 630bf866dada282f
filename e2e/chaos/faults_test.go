package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"
)

// fault is one kind of harm to a machine.
type fault struct {
	name     string
	onClient bool
	inject   func(r *round, m *machine, variant int) (heal func())
}

var serverFaults = []fault{
	{"kill a server", false, killAgent},
	{"kill all servers", false, killServers},
	{"pause a server", false, pauseAgent},
	{"partition a server", false, partitionServer},
	{"fill a server's disk", false, fillServer},
	{"restore a snapshot", false, restoreSnapshot},
	{"restore through a leader that is cut off", false, restoreAlone},
}

var clientFaults = []fault{
	{"kill a client", true, killAgent},
	{"kill a supervisor", true, killSupervisor},
	{"kill a client and its supervisor", true, killBoth},
	{"kill a client, its supervisor and its tasks", true, killEverything},
	{"pause a client", true, pauseAgent},
	{"pause a supervisor", true, pauseSupervisor},
	{"partition a client", true, partitionClient},
	{"fill a client's disk", true, fillClient},
	{"kill a client again and again", true, killOften},
}

// leaderOdds weighs the leader against each follower, as a victim.
const leaderOdds = 4

func (r *round) strike(s strike) {
	var victim *machine
	var role string
	if s.fault.onClient {
		victim = r.clients[s.machine]
	} else {
		if !r.insist(func() (err error) { victim, err = r.leader(); return err }) {
			return
		}
		if role = ", the leader"; s.machine >= leaderOdds {
			victim, role = r.peersOf(victim)[s.machine-leaderOdds], ", a follower"
		}
	}
	r.tell("FAULT %s: %s%s, for %v", s.fault.name, victim, role, s.lasts.Round(100*time.Millisecond))
	heal := s.fault.inject(r, victim, s.variant)
	time.Sleep(s.lasts)
	heal()
	r.tell("healed %s: %s", s.fault.name, victim)
}

// leader returns a server that names itself, and proves it by a read that a majority must confirm.
func (w *world) leader() (*machine, error) {
	for _, m := range w.servers {
		if address, _ := m.api.Status().Leader(); strings.HasPrefix(address, m.address+":") {
			_, _, err := m.api.Namespaces().List(nil)
			return m, err
		}
	}
	return nil, errors.New("no server leads")
}

func (w *world) peersOf(server *machine) []*machine {
	return slices.DeleteFunc(slices.Clone(w.servers), func(m *machine) bool { return m == server })
}

func killAgent(_ *round, m *machine, _ int) func() {
	m.kill()
	return m.start
}

func killServers(r *round, _ *machine, _ int) func() {
	for _, m := range r.servers {
		m.kill()
	}
	return func() {
		for _, m := range r.servers {
			m.start()
		}
	}
}

// killOften catches an agent while it finds its tasks again.
func killOften(r *round, m *machine, variant int) func() {
	dice := r.dice(fmt.Sprint("kills", variant))
	return background(func(ctx context.Context) {
		for {
			m.kill()
			m.start()
			if !rest(ctx, between(dice, 20*time.Millisecond, 2*time.Second)) {
				return
			}
		}
	})
}

func killSupervisor(_ *round, m *machine, _ int) func() {
	for _, p := range m.supervisors() {
		p.signal(syscall.SIGKILL)
	}
	return func() {}
}

func killBoth(r *round, m *machine, variant int) func() {
	m.kill()
	killSupervisor(r, m, variant)
	return m.start
}

func killEverything(r *round, m *machine, variant int) func() {
	heal := killBoth(r, m, variant)
	for _, t := range m.tasks() {
		_ = syscall.Kill(-t.pid, syscall.SIGKILL) // it may have ended
	}
	return heal
}

func pauseAgent(_ *round, m *machine, _ int) func() {
	m.signal(syscall.SIGSTOP)
	return func() { m.signal(syscall.SIGCONT) }
}

func pauseSupervisor(_ *round, m *machine, _ int) func() {
	paused := m.supervisors()
	for _, p := range paused {
		p.signal(syscall.SIGSTOP)
	}
	return func() {
		for _, p := range paused {
			p.signal(syscall.SIGCONT)
		}
	}
}

func partitionServer(r *round, m *machine, variant int) func() {
	peers := r.peersOf(m)
	switch variant % 3 {
	case 0:
		r.tell("%s loses both its peers, and keeps its clients", m)
		return m.sever(peers...)
	case 1:
		r.tell("%s loses only %s", m, peers[0])
		return m.sever(peers[0])
	default:
		r.tell("%s hears everyone, and nobody hears it", m)
		return m.mute(slices.Concat(peers, r.clients)...)
	}
}

func partitionClient(r *round, m *machine, _ int) func() { return m.sever(r.servers...) }

func fillClient(_ *round, m *machine, _ int) func() { return m.fillDisk() }

// fillServer also writes large variables, since the log would otherwise live off the free pages in its file.
func fillServer(r *round, m *machine, _ int) func() {
	free := m.fillDisk()
	stop := background(func(ctx context.Context) {
		for rest(ctx, 100*time.Millisecond) {
			bulk := &api.Variable{Path: "bulk", Items: api.VariableItems{"value": strings.Repeat("x", 60_000)}}
			_, _, _ = m.api.Variables().Update(bulk, nil) // it is meant to fail
		}
	})
	return func() {
		free()
		stop()
	}
}
