package access

import (
	"context"
	"encoding/base64"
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

func TestATasksIdentityExpiresWhileItIsRemembered(t *testing.T) {
	var servers op.Mux
	op.Handle(&servers, op.WhoAmI, func(context.Context, *op.QueryOptions) (*op.WhoAmIReply, error) {
		return &op.WhoAmIReply{Identity: &op.Bearer{Claims: &op.BearerClaims{}}}, nil
	})
	op.Handle(&servers, op.GetClaimPolicies, func(context.Context, *op.QueryOptions) (*op.PolicySetReply, error) {
		return &op.PolicySetReply{}, nil
	})
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	identity := model.Credential(part(`{"alg":"RS256"}`) + "." + part(`{"exp":1000}`) + "." + part("signature"))
	r := &Resolver{Servers: &servers, TTL: time.Minute}
	_, err := r.Rights(t.Context(), identity, time.Unix(999, 0))
	must.NoError(t, err)
	_, err = r.Rights(t.Context(), identity, time.Unix(1000, 0))
	must.ErrorIs(t, err, op.ErrPermissionDenied)
}
