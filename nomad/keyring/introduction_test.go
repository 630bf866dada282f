package keyring

import (
	"testing"
	"time"

	"github.com/shoenig/test"

	"github.com/drover-sched/drover/internal/model"
)

func TestWhatIntroducesANode(t *testing.T) {
	now, node := time.Unix(10_000, 0), &model.Node{ID: "id", Name: "a", NodePool: "p"}
	issued := func(pool, name string, ago time.Duration) *Identity {
		return &Identity{Claims: IntroductionClaims("global", pool, name, now.Add(-ago), time.Minute)}
	}
	test.NoError(t, issued("p", "a", 0).Introduces(node, now))
	test.NoError(t, issued("p", "", time.Minute).Introduces(node, now))
	for want, identity := range map[string]*Identity{
		"has none":     nil,
		"this cluster": {Claims: NodeClaims("global", node, now, time.Hour)},
		"expired":      issued("p", "a", time.Minute+time.Second),
		`pool "q"`:     issued("q", "a", 0),
		`node "b"`:     issued("p", "b", 0),
	} {
		test.ErrorContains(t, identity.Introduces(node, now), want)
	}
}
