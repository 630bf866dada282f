package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/hashicorp/go-hclog"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
)

// removalTimeout bounds the removal of an image, and is the least pause before another attempt.
const removalTimeout = time.Minute

// image is what a name meant at one time. Its ID is empty until the engine has it.
type image struct{ Name, ID string }

// images brings images to the engine, and removes those that it brought once no run has held them for a while.
type images struct {
	engine *client.Client
	config Config
	path   string // of the list of those that it brought
	logger hclog.Logger
	wake   chan struct{} // an image may have fallen idle
	// firstProgress is how long a pull goes on before it reports.
	firstProgress time.Duration

	mu       sync.Mutex // guards the rest
	holds    map[driver.RunID]image
	brought  map[image]time.Time // when each is to be removed; zero if that is not set
	removing *removal
	pulls    map[pullKey]*pull
}

// removal is an image that the engine is removing.
type removal struct {
	name string
	done chan struct{}
}

func openImages(engine *client.Client, config Config, path string, logger hclog.Logger) *images {
	m := &images{
		engine: engine, config: config, path: path, logger: logger, wake: make(chan struct{}, 1), firstProgress: 10 * time.Second,
		holds: map[driver.RunID]image{}, brought: map[image]time.Time{}, pulls: map[pullKey]*pull{},
	}
	var list []image
	if err := readJSON(path, &list); err != nil && !errors.Is(err, fs.ErrNotExist) {
		logger.Warn("images from before this start will not be collected", "error", err)
	}
	for _, i := range list {
		m.brought[i] = time.Time{}
	}
	return m
}

// hold keeps an image for a run, in place of any other. Without an ID it keeps all of that name.
// The channel, if there is one, is closed when a removal that began earlier has ended.
func (m *images) hold(id driver.RunID, i image) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.holds[id] = i
	if _, ours := m.brought[i]; ours {
		m.brought[i] = time.Time{}
	}
	m.nudge()
	if m.removing != nil && m.removing.name == i.Name {
		return m.removing.done
	}
	return nil
}

func (m *images) letGo(id driver.RunID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.holds, id)
	m.nudge()
}

func (m *images) nudge() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// lookUp returns what a name means to the engine now.
func (m *images) lookUp(ctx context.Context, name string) (image, error) {
	found, err := m.engine.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		err = nil
	}
	return image{Name: name, ID: found.ID}, err
}

// obtain holds an image for a run. It calls bring if the engine lacks the image, or always.
func (m *images) obtain(ctx context.Context, id driver.RunID, name string, always bool, bring func() error) (image, error) {
	if removed := m.hold(id, image{Name: name}); removed != nil {
		select {
		case <-removed:
		case <-ctx.Done():
		}
	}
	found, err := m.lookUp(ctx, name)
	if err != nil {
		return found, classify(err)
	}
	if before := found; before.ID == "" || always {
		if err := bring(); err != nil {
			return found, err
		}
		if found, err = m.lookUp(context.WithoutCancel(ctx), name); err != nil {
			return found, classify(err)
		}
		if found.ID == "" {
			return found, fmt.Errorf("the image %q is not among what the engine was given", name)
		}
		if found != before {
			m.mu.Lock()
			m.brought[found] = time.Time{}
			m.save()
			m.mu.Unlock()
		}
	}
	m.hold(id, found)
	return found, nil
}

func (m *images) save() {
	if err := writeJSON(m.path, slices.Collect(maps.Keys(m.brought))); err != nil {
		m.logger.Warn("could not store the list of images to collect", "error", err)
	}
}

// collect removes idle images until ctx ends.
func (m *images) collect(ctx context.Context) {
	for ctx.Err() == nil {
		idle, due := m.next(time.Now())
		if idle.ID != "" {
			m.removed(idle, m.remove(ctx, idle))
			continue
		}
		var alarm <-chan time.Time
		if !due.IsZero() {
			alarm = time.After(time.Until(due))
		}
		select {
		case <-alarm:
		case <-m.wake:
		case <-ctx.Done():
		}
	}
}

// next begins the removal of an image that is due, or else says when one will be.
func (m *images) next(now time.Time) (idle image, soonest time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := map[image]bool{}
	for _, i := range m.holds {
		held[i], held[image{ID: i.ID}] = true, true
	}
	for i, due := range m.brought {
		switch {
		case held[image{ID: i.ID}]:
			m.brought[i] = time.Time{}
			continue
		case held[image{Name: i.Name}]:
			continue
		case due.IsZero():
			due = now.Add(m.config.GC.ImageDelay)
			m.brought[i] = due
		}
		if !due.After(now) {
			m.removing = &removal{name: i.Name, done: make(chan struct{})}
			return i, time.Time{}
		}
		if soonest.IsZero() || due.Before(soonest) {
			soonest = due
		}
	}
	return image{}, soonest
}

// remove takes away the name that the driver brought, and the image unless someone has given it another.
func (m *images) remove(ctx context.Context, i image) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	current, err := m.lookUp(ctx, i.Name)
	if err != nil {
		return err
	}
	target := i.Name
	if current != i { // the name has moved on
		old, err := m.engine.ImageInspect(ctx, i.ID)
		if err != nil || len(old.RepoTags) > 0 {
			return err
		}
		target = i.ID
	}
	_, err = m.engine.ImageRemove(ctx, target, client.ImageRemoveOptions{PruneChildren: true})
	return err
}

func (m *images) removed(i image, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.removing.done)
	m.removing = nil
	if err != nil && !errdefs.IsNotFound(err) { // a container may use it, or the engine be away
		m.logger.Debug("could not remove an image", "image", i.Name, "error", err)
		m.brought[i] = time.Now().Add(max(m.config.GC.ImageDelay, removalTimeout))
		return
	}
	delete(m.brought, i)
	m.save()
}
