package monitor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

func TestAPauseFollowsEachStateButTheLast(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			read := func(_ string, q *api.QueryOptions) (uint64, *api.QueryMeta, error) {
				return q.WaitIndex + 1, &api.QueryMeta{LastIndex: q.WaitIndex + 1}, nil
			}
			_, err := watch(t.Context(), Monitor{Pause: pause}, "id", read, func(n uint64) (bool, error) { return n == 3, nil })
			must.NoError(t, err)
			must.Eq(t, 2*pause, time.Since(start))
		})
	}
}
