package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/docker/go-units"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
)

// maxProgressGap bounds the time between reports. That doubles, since a task keeps only its last few events.
const maxProgressGap = 2 * time.Minute

// pullKey is what tasks must agree on to share a pull.
type pullKey struct {
	name string
	auth taskAuth
}

// pull is one that is under way.
type pull struct {
	done      chan struct{}
	succeeded bool // set before done is closed
}

// get holds an image for a run, and pulls it if need be.
func (m *images) get(ctx context.Context, id driver.RunID, request imageRequest, progress driver.Progress) (image, error) {
	name := request.name()
	return m.obtain(ctx, id, name, request.always, func() error {
		progress(name, "Downloading image")
		ctx, cancel := context.WithTimeoutCause(ctx, request.timeout, fmt.Errorf("it took longer than the timeout of %v", request.timeout))
		defer cancel()
		err := m.share(ctx, pullKey{name, request.auth}, func() error { return m.pull(ctx, request, progress) })
		if err == nil {
			return nil
		}
		err = fmt.Errorf("Failed to pull `%s`: %w", name, err)
		if strings.Contains(err.Error(), "manifest unknown") { // the engine does not always give this its status
			return err
		}
		return classify(err)
	})
}

// share waits for a like pull if there is one, and does its own unless that succeeds. Registries ration requests.
func (m *images) share(ctx context.Context, key pullKey, do func() error) error {
	for {
		m.mu.Lock()
		p, underWay := m.pulls[key]
		if !underWay {
			p = &pull{done: make(chan struct{})}
			m.pulls[key] = p
		}
		m.mu.Unlock()
		if !underWay {
			err := do()
			m.mu.Lock()
			delete(m.pulls, key)
			m.mu.Unlock()
			p.succeeded = err == nil
			close(p.done)
			return err
		}
		select {
		case <-p.done:
			if p.succeeded {
				return nil
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *images) pull(ctx context.Context, request imageRequest, progress driver.Progress) error {
	auth, err := registryAuth(ctx, m.config, request)
	if err != nil && !request.authSoftFail {
		return fmt.Errorf("finding credentials: %w", err)
	} else if err != nil {
		m.logger.Warn("pulling without credentials", "error", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := m.config.PullActivityTimeout
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing happened for the pull_activity_timeout of %v", patience)) })
	defer silence.Stop()

	body, err := m.engine.ImagePull(ctx, request.image.String(), client.ImagePullOptions{RegistryAuth: auth})
	if err == nil {
		seen, gap := layers{}, m.firstProgress
		due := time.Now().Add(gap)
		err = readMessages(body, func(message jsonstream.Message) {
			silence.Reset(patience)
			if seen.note(message); len(seen) > 0 && !time.Now().Before(due) {
				progress(request.name(), "Docker image pull progress: "+seen.String())
				gap = min(2*gap, maxProgressGap)
				due = time.Now().Add(gap)
			}
		})
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// readMessages reads and closes the engine's account of a pull or a load, and returns the failure in it.
func readMessages(body io.ReadCloser, each func(jsonstream.Message)) error {
	defer body.Close()
	for messages := json.NewDecoder(body); ; {
		var message jsonstream.Message
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return message.Error
		}
		each(message)
	}
}

// layers is how far a pull has come, by layer.
type layers map[string]layer

type layer struct {
	received, size int64
	complete       bool
}

func (all layers) note(message jsonstream.Message) {
	l := all[message.ID]
	switch message.Status {
	case "Pulling fs layer", "Waiting":
	case "Downloading":
		if message.Progress != nil {
			l.received, l.size = message.Progress.Current, max(message.Progress.Total, message.Progress.Current)
		}
	case "Download complete":
		l.received = l.size
	case "Pull complete", "Already exists":
		l.received, l.complete = l.size, true
	default:
		return
	}
	all[message.ID] = l
}

func (all layers) String() string {
	var complete, received, size int64
	for _, l := range all {
		received, size = received+l.received, size+l.size
		if l.complete {
			complete++
		}
	}
	return fmt.Sprintf("Pulled %d/%d (%s/%s) layers", complete, len(all), units.BytesSize(float64(received)), units.BytesSize(float64(size)))
}

// load holds an image for a run, from an archive whose path starts at the task's local directory.
func (m *images) load(ctx context.Context, id driver.RunID, request imageRequest, dir allocdir.TaskDir, path string) (image, error) {
	return m.obtain(ctx, id, request.name(), true, func() error {
		root, err := os.OpenRoot(string(dir.Alloc))
		if err != nil {
			return err
		}
		defer root.Close()
		within, _ := dir.Within(filepath.Join(dir.Local(), path))
		archive, err := root.OpenFile(within, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return fmt.Errorf("load: %w", err)
		}
		defer archive.Close()
		ctx, cancel := context.WithTimeout(ctx, request.timeout)
		defer cancel()
		body, err := m.engine.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
		if err == nil {
			err = readMessages(body, func(jsonstream.Message) {})
		}
		if err != nil {
			return classify(fmt.Errorf("loading %q: %w", path, err))
		}
		return nil
	})
}
