package native

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/supervisor"
)

func TestDeniedIDs(t *testing.T) {
	denied, err := ParseDeniedIDs("0, 10-20", "7")
	must.NoError(t, err)
	must.NoError(t, denied.check(supervisor.User{UID: 21}))
	must.ErrorContains(t, denied.check(supervisor.User{UID: 20}), "uid 20")
	must.ErrorContains(t, denied.check(supervisor.User{UID: 1, Groups: []uint32{7}}), "gid 7")
	_, err = ParseDeniedIDs("", "9-1")
	must.ErrorContains(t, err, "denied_host_gids")
}
