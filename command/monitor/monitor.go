// Package monitor follows evaluations and deployments to their end, and reports their progress.
// It waits in blocking queries, so it hears of a change at once and is otherwise idle.
package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Monitor follows objects of one namespace.
type Monitor struct {
	Env       *cmd.Env
	Namespace string
	Pause     time.Duration // after each state that is not the last
	cmd.Detail

	// Stalled, if set, is called when a job finds no room, or its deployment fails or stands still.
	// It reports whether it has printed anything.
	Stalled func(namespace, jobID string) (printed bool)
}

// stallTime is how long a deployment must stand still for each call of Stalled.
const stallTime = 5 * time.Second

func (m Monitor) stalled(namespace, jobID string) (printed bool) {
	return m.Stalled != nil && m.Stalled(namespace, jobID)
}

// Headline prints the start or the end of a stage, with the time.
func (m Monitor) Headline(format string, args ...any) {
	m.Env.Styled(cmd.Bold, "==> %s: %s", cmd.Time(time.Now()), fmt.Sprintf(format, args...))
}

// Note prints a step within a stage.
func (m Monitor) Note(format string, args ...any) {
	m.Env.Printf("    %s: %s", cmd.Time(time.Now()), fmt.Sprintf(format, args...))
}

// watch passes each new state of an object to seen, until that reports the end.
func watch[T any](
	ctx context.Context, m Monitor, id string,
	read func(id string, q *api.QueryOptions) (T, *api.QueryMeta, error),
	seen func(T) (done bool, err error),
) (T, error) {
	query := cmd.Query(ctx, m.Namespace)
	if m.Stalled != nil {
		query.WaitTime = stallTime
	}
	for {
		object, meta, err := read(id, query)
		if err != nil {
			return object, err
		}
		if done, err := seen(object); done || err != nil {
			return object, err
		}
		query.WaitIndex = max(meta.LastIndex, 1) // 0 would never wait
		select {
		case <-time.After(m.Pause):
		case <-ctx.Done():
			return object, ctx.Err()
		}
	}
}
