// Package pause waits in a way that a context can cut short.
package pause

import (
	"context"
	"time"
)

// For reports whether d passed and ctx has not ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
