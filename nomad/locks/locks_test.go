package locks

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestLeaseAcrossLeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := statetest.New(t)
		lead := func() (*Keeper, context.CancelFunc) {
			keeper := NewKeeper(w.Store, w.Log, hclog.NewNullLogger())
			ctx, cancel := context.WithCancel(t.Context())
			go keeper.Run(ctx)
			return keeper, cancel
		}
		keeper, depose := lead()
		variable := statetest.Do(w, state.AcquireLock{Variable: &model.SealedVariable{VariableMetadata: model.VariableMetadata{
			Namespace: model.DefaultNamespace, Path: "a", Lock: &model.VariableLock{TTL: 10 * time.Second, LockDelay: 5 * time.Second},
		}}}).Stored
		lockedAfter := func(seconds time.Duration) bool {
			time.Sleep(seconds * time.Second)
			synctest.Wait()
			stored, _ := w.Read().Variable(variable.Key())
			return stored.Lock != nil
		}
		renew := func(id string) error {
			_, err := keeper.Renew(t.Context(), variable.Key(), id)
			return err
		}

		must.True(t, lockedAfter(19))
		must.ErrorContains(t, renew("another's"), "409,attempting to modify locked variable")
		must.NoError(t, renew(variable.Lock.ID))
		must.True(t, lockedAfter(19))

		depose()
		must.True(t, lockedAfter(100))
		keeper, depose = lead()
		defer depose()
		must.NoError(t, renew(variable.Lock.ID))

		must.True(t, lockedAfter(24), must.Sprint("the delay keeps others out"))
		must.ErrorContains(t, renew(variable.Lock.ID), "409,variable doesn't hold a lock")
		must.False(t, lockedAfter(1))
	})
}
