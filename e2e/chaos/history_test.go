package chaos

import (
	"bytes"
	"io"
	"net/http"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/promise"
)

func (r *round) saveSnapshot() error {
	archive, err := r.servers[0].api.Operator().Snapshot(nil)
	if err != nil {
		return err
	}
	defer archive.Close()
	r.snapshot, err = io.ReadAll(archive)
	return err
}

// restore waits for the verdict, since a request that was given up on might take effect later.
func (r *round) restore(via *machine) error {
	patient, err := api.NewClient(&api.Config{Address: via.url(""), HttpClient: &http.Client{Timeout: restTime, Transport: via.http.Transport}})
	if err == nil {
		_, err = patient.Operator().SnapshotRestore(bytes.NewReader(r.snapshot), nil)
	}
	r.tell("restore through %s: %s", via, outcome(err))
	return err
}

// restoreSnapshot goes back to the start of the storm. Half of the time, a follower is down and must catch up later.
func restoreSnapshot(r *round, _ *machine, variant int) func() {
	heal := func() {}
	r.goBack(promise.Restore, func() {
		if leader, err := r.leader(); err == nil && variant%2 == 0 {
			follower := r.peersOf(leader)[0]
			r.tell("%s is down meanwhile", follower)
			heal = killAgent(r, follower, variant)
		}
		r.insist(func() error {
			leader, err := r.leader()
			if err != nil {
				return err
			}
			return r.restore(leader)
		})
	})
	return heal
}

// restoreAlone reaches a leader before it knows that it has lost its peers. The restore must fail, and change nothing.
func restoreAlone(r *round, m *machine, _ int) func() {
	if leader, err := r.leader(); err == nil && leader != m {
		r.tell("it goes to the leader, %s", leader)
		m = leader
	}
	heal := m.mute(r.peersOf(m)...)
	if r.restore(m) == nil {
		r.breach(promise.Durable, "%s acknowledged a restore that only it has", m)
	}
	return heal
}

// rewind gives all servers the data directories that they had some seconds of work ago. Unlike a restore, that lowers the index.
func (r *round) rewind() bool {
	const lostTime = 5 * time.Second
	for _, m := range r.servers {
		m.signal(syscall.SIGSTOP)
	}
	for _, m := range r.servers {
		m.backUp()
	}
	for _, m := range r.servers {
		m.signal(syscall.SIGCONT)
	}
	r.tell("the servers' directories are backed up")
	stop := r.work("rewind")
	time.Sleep(lostTime)
	stop()
	r.goBack(promise.Rewind, func() {
		r.tell("FAULT all servers return to their backups")
		start := killServers(r, nil, 0)
		for _, m := range r.servers {
			m.takeBack()
		}
		start()
	})
	return r.sound()
}
