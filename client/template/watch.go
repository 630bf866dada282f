package template

import (
	"context"
	"reflect"
	"time"

	"github.com/hashicorp/consul-template/dependency"
	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/pause"
)

// The least time between two queries of one lookup. It holds back the next
// query, never an answer, and keeps a source that does not block from spinning.
const (
	paceAfterNews    = 10 * time.Millisecond
	paceAfterNothing = 100 * time.Millisecond
)

// watcher follows lookups by blocking queries.
type watcher struct {
	config  *Config
	connect connector
	vault   *vault.Session
	logger  hclog.Logger
}

// follow reports each new answer to a lookup, until ctx ends or its retries run out.
func (w watcher) follow(ctx context.Context, lookup dependency.Dependency, report func(answer any)) error {
	if inVault, ok := lookup.(*vaultLookup); ok {
		return w.followVault(ctx, inVault, report)
	}
	clients, err := w.connect(ctx, lookup.Type())
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, lookup.Stop)()
	var (
		index    uint64
		last     any
		answered bool
		lagging  bool
	)
	for {
		began, pace := time.Now(), paceAfterNothing
		answer, meta, err := w.fetch(ctx, lookup, clients, dependency.QueryOptions{
			AllowStale: w.config.MaxStale > 0 && !lagging, WaitIndex: index, WaitTime: w.config.BlockQueryWait,
		})
		if err != nil {
			return err
		}
		at := max(meta.LastIndex, 1) // 0 would not block
		switch lagging = !lagging && w.config.MaxStale > 0 && meta.LastContact > w.config.MaxStale; {
		case lagging:
		case at < index: // an older state, or a new history: only the leader can tell
			index, lagging = 0, true
		case answer == nil && meta.BlockOnNil, answered && reflect.DeepEqual(answer, last):
			index = at
		default:
			index, last, answered, pace = at, answer, true, paceAfterNews
			report(answer)
		}
		if !pause.For(ctx, pace-time.Since(began)) {
			return ctx.Err()
		}
	}
}

// fetch makes one query, with retries.
func (w watcher) fetch(ctx context.Context, lookup dependency.Dependency, clients *dependency.ClientSet,
	query dependency.QueryOptions,
) (any, *dependency.ResponseMetadata, error) {
	retry := w.config.NomadRetry
	if lookup.Type() == dependency.TypeConsul {
		retry = w.config.ConsulRetry
	}
	for failures := 1; ; failures++ {
		answer, meta, err := lookup.Fetch(clients, &query)
		query.WaitIndex = 0 // the source may come back from a failure with an older history
		delay, again := retry.pause(failures)
		if err == nil || !again || ctx.Err() != nil || lookup.Type() == dependency.TypeLocal {
			return answer, meta, err
		}
		w.logger.Warn("a template's lookup failed; trying again", "error", err, "attempt", failures, "pause", delay)
		if !pause.For(ctx, delay) {
			return nil, nil, ctx.Err()
		}
		query.WaitIndex = 0 // an answer at once shows that the source is back, and ends the count of failures
	}
}
