package diagnose

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/op"
)

const (
	// maxBacklog is how many bytes of log may wait for one reader.
	maxBacklog = 1 << 20
	// heartbeat is the longest silence of a monitor.
	heartbeat = time.Second
)

// frames sends text as it is, or wrapped in an op.StreamFrame. Writing nothing sends a heartbeat.
type frames struct {
	send  func([]byte) error
	plain bool
}

func (f frames) Write(text []byte) (int, error) {
	if f.plain {
		return len(text), f.send(text)
	}
	payload, err := json.Marshal(op.StreamFrame{Data: text})
	if err != nil {
		return 0, err
	}
	return len(text), f.send(payload)
}

// backlog holds the lines that a reader has yet to get. It drops lines rather than hold up whoever logs.
type backlog struct {
	ready chan struct{} // capacity 1

	mu      sync.Mutex // guards the rest
	text    []byte
	dropped int
}

func (b *backlog) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.text)+len(line) > maxBacklog {
		b.dropped++
	} else {
		b.text = append(b.text, line...)
	}
	select {
	case b.ready <- struct{}{}:
	default:
	}
	return len(line), nil
}

// take empties the backlog. If lines were dropped, a last one in the same format says so.
func (b *backlog) take(asJSON bool) []byte {
	b.mu.Lock()
	text, dropped := bytes.NewBuffer(b.text), b.dropped
	b.text, b.dropped = nil, 0
	b.mu.Unlock()
	if dropped > 0 {
		hclog.New(&hclog.LoggerOptions{Name: "monitor", Output: text, JSONFormat: asJSON}).Warn("dropped lines for a slow reader", "count", dropped)
	}
	return text.Bytes()
}

func (a *Agent) monitor(ctx context.Context, req *op.MonitorRequest, send func([]byte) error) error {
	level := hclog.LevelFromString(cmp.Or(req.LogLevel, "info"))
	if level == hclog.NoLevel {
		return op.BadRequest("Unknown log level: %s", req.LogLevel)
	}
	lines := &backlog{ready: make(chan struct{}, 1)}
	sink := hclog.NewSinkAdapter(&hclog.LoggerOptions{Level: level, Output: lines, JSONFormat: req.LogJSON, IncludeLocation: req.LogIncludeLocation})
	a.Logger.RegisterSink(sink)
	defer a.Logger.DeregisterSink(sink)

	// The first frame tells the caller that nothing can be missed from now on.
	for out := (frames{send, req.PlainText}); ; {
		if _, err := out.Write(lines.take(req.LogJSON)); err != nil {
			return err
		}
		select {
		case <-lines.ready:
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
