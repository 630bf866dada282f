package access

import (
	"context"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func TestAnAnswerOutlastsAnOutageButNotItsTokenOrARefusal(t *testing.T) {
	start := time.Now()
	var servers op.Mux
	var failure error
	op.Handle(&servers, op.WhoAmI, func(context.Context, *op.QueryOptions) (*op.WhoAmIReply, error) {
		token := &model.ACLToken{Type: model.ManagementToken, ExpirationTime: new(start.Add(time.Hour))}
		return &op.WhoAmIReply{Identity: &op.Bearer{ACLToken: token}}, failure
	})
	r := &Resolver{Servers: &servers, TTL: time.Minute}
	denied := op.ErrPermissionDenied
	for i, step := range []struct {
		after         time.Duration
		servers, want error
	}{
		{0, op.ErrNoServers, op.ErrNoServers},
		{0, nil, nil},
		{time.Second, denied, nil},
		{2 * time.Minute, op.ErrNoServers, nil},
		{2 * time.Hour, op.ErrNoServers, denied},
		{2 * time.Minute, op.RemoteError("ACL token not found"), denied},
		{2 * time.Minute, op.ErrNoServers, op.ErrNoServers},
	} {
		failure = step.servers
		_, err := r.Rights(t.Context(), "secret", start.Add(step.after))
		must.ErrorIs(t, err, step.want, must.Sprint("step ", i))
	}
}
