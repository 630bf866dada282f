package session

import (
	"testing"

	"github.com/shoenig/test/must"
)

func TestThePreferredServerComesFirstUnlessItFailedLast(t *testing.T) {
	servers := &serverList{configured: []string{"own"}, preferred: "own", advertised: []string{"a", "b", "c"}}
	for range 20 { // the rest are shuffled
		must.Eq(t, "own", servers.inTurn()[0])
	}
	servers.failed("own")
	must.Eq(t, "own", servers.inTurn()[3])
	servers.failed("a")
	must.Eq(t, "own", servers.inTurn()[0])
	servers.failed("own")
	servers.worked("own")
	must.Eq(t, "own", servers.inTurn()[0])
}
