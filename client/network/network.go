// Package network gives an allocation a network of its own: a namespace, the
// interfaces and port mappings that CNI plugins put there, and the files by
// which its tasks resolve names.
//
// The first task to start makes the network, and the others find it. Each part
// is written to the allocation's record before it is made, so that one way of
// undoing serves a stop, a failure half-way, a crash and a reboot.
package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/boot"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

const (
	// undoTimeout bounds the undoing of a set-up, which goes on though its task is called off.
	undoTimeout = 2 * time.Minute
	// attachAttempts allows for plugins that race each other to make the bridge and the chains that they share.
	attachAttempts = 3
)

// Config is the client's network settings.
type Config struct {
	// PluginDirs are searched in order.
	PluginDirs []string
	// ConfigDir holds the networks of the cni/ modes.
	ConfigDir string
	Bridge    Bridge
	// BindWildcard maps a port on every address of the host, and not only on the one that it was given.
	BindWildcard bool
}

// Manager keeps the networks of a client's allocations. Its methods are safe for concurrent use.
type Manager struct {
	config Config
	dir    string
	makers map[string]driver.NetworkMaker // by driver; "" needs none
	logger hclog.Logger

	admitting sync.Mutex // held while the bridge's own rule is looked for and added

	mu   sync.Mutex
	busy map[string]chan struct{} // by allocation; closed when its turn is over
}

// New returns a manager that keeps its records in dir.
func New(config Config, dir string, drivers []driver.Driver, logger hclog.Logger) *Manager {
	m := &Manager{
		config: config, dir: dir, logger: logger,
		makers: map[string]driver.NetworkMaker{"": namespaces{}}, busy: map[string]chan struct{}{},
	}
	for _, d := range drivers {
		if maker, ok := d.(driver.NetworkMaker); ok {
			m.makers[d.Traits().Name] = maker
		}
	}
	return m
}

// takeTurn waits until no one else is at work on an allocation's network.
func (m *Manager) takeTurn(ctx context.Context, allocID string) (done func(), err error) {
	for {
		m.mu.Lock()
		over, taken := m.busy[allocID]
		if !taken {
			over = make(chan struct{})
			m.busy[allocID] = over
		}
		m.mu.Unlock()
		if !taken {
			return func() {
				m.mu.Lock()
				defer m.mu.Unlock()
				delete(m.busy, allocID)
				close(over)
			}, nil
		}
		select {
		case <-over:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// ensure returns the allocation's network, made anew unless it is whole. A process that
// runs already has the network that it has, so for one that is resumed nothing is made.
func (m *Manager) ensure(ctx context.Context, req request, resumed bool) (*record, error) {
	done, err := m.takeTurn(ctx, req.owner.AllocID)
	if err != nil {
		return nil, err
	}
	defer done()
	old, err := m.load(req.owner.AllocID)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !resumed:
		return m.build(ctx, req)
	case err != nil:
		return nil, err
	case resumed && old.Status == nil:
		return nil, errors.New("its set-up is not complete")
	case resumed:
		return old, nil
	}
	if lives, err := m.lives(ctx, old); err != nil {
		return nil, driver.Recoverable(err)
	} else if lives && old.Status != nil {
		return old, nil
	}
	if err := m.undo(ctx, old); err != nil {
		return nil, driver.Recoverable(fmt.Errorf("removing what is left of the last one: %w", err))
	}
	return m.build(ctx, req)
}

// build leaves a whole network or none.
func (m *Manager) build(ctx context.Context, req request) (*record, error) {
	plugins, err := m.config.pluginsOf(req.mode)
	if err != nil {
		return nil, err
	}
	r := &record{ID: uuid.New(), AllocID: req.owner.AllocID, Maker: req.maker, Plugins: plugins, Ports: req.ports, Args: req.args}
	if r.Boot, err = boot.ID(); err != nil {
		return nil, err
	}
	if err := m.save(r); err != nil {
		return nil, err
	}
	if err := m.connect(ctx, req, r); err != nil {
		if undoErr := m.undo(ctx, r); undoErr != nil {
			m.logger.Warn("could not undo the set-up of a network; will try again", "alloc_id", r.AllocID, "error", undoErr)
		}
		return nil, err
	}
	return r, nil
}

func (m *Manager) connect(ctx context.Context, req request, r *record) (err error) {
	if r.Namespace, err = m.makers[r.Maker].MakeNetwork(ctx, req.owner, req.containerName()); err != nil {
		return fmt.Errorf("making its namespace: %w", err)
	}
	if err := m.save(r); err != nil {
		return err
	}
	status := &model.AllocNetworkStatus{}
	if r.Plugins != nil {
		for attempt := 1; ; attempt++ {
			if status, err = m.attach(ctx, r); err == nil {
				break
			} else if attempt == attachAttempts || ctx.Err() != nil || m.detach(ctx, r, true) != nil {
				return err
			}
		}
	}
	if req.mode == model.NetworkModeBridge {
		m.admitting.Lock()
		defer m.admitting.Unlock()
		if err := m.config.Bridge.admit(ctx); err != nil {
			return err
		}
	}
	status.DNS = cmp.Or(req.dns, status.DNS)
	r.Status = status
	return m.save(r)
}

// lives reports whether the namespace of a record is still there.
func (m *Manager) lives(ctx context.Context, r *record) (bool, error) {
	maker, ok := m.makers[r.Maker]
	if !ok {
		return false, fmt.Errorf("this client has no driver %q, which made its namespace", r.Maker)
	}
	path, err := maker.FindNetwork(ctx, r.AllocID)
	if errors.Is(err, driver.ErrNoNetwork) {
		return false, nil
	}
	return err == nil && path == r.Namespace, err
}

// undo goes on past a part that fails, and then keeps the record to try again from.
func (m *Manager) undo(ctx context.Context, r *record) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	r.Status = nil
	_ = m.save(r) // a full disk must not keep a port mapped
	lives, err := m.lives(ctx, r)
	if err == nil {
		err = errors.Join(m.detach(ctx, r, lives), m.makers[r.Maker].DestroyNetwork(ctx, r.AllocID))
	} else {
		err = errors.Join(err, m.detach(ctx, r, false))
	}
	if err != nil {
		return errors.Join(err, m.save(r))
	}
	return os.Remove(m.recordPath(r.AllocID))
}

// Remove takes away all that was made for an allocation whose tasks have ended. It can be repeated.
func (m *Manager) Remove(ctx context.Context, allocID string) error {
	done, err := m.takeTurn(ctx, allocID)
	if err != nil {
		return err
	}
	defer done()
	r, err := m.load(allocID)
	if err == nil {
		err = m.undo(ctx, r)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return fmt.Errorf("removing the allocation's network: %w", err)
	}
	return os.RemoveAll(filepath.Join(m.dir, allocID))
}
