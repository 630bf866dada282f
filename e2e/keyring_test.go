package e2e

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestLeakedKeyIsReplaced(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	node, err := a.Node()
	must.NoError(t, err)
	tokenID := func() string { return a.Run("node", "identity", "get", "-t", "{{.jti}}", node.ID) }
	keyring := func(args ...string) *harness.Command {
		return a.Command(append([]string{"operator", "root", "keyring"}, args...)...)
	}
	before := tokenID()
	must.StrContains(t, a.Run("node", "identity", "get", node.ID[:8]), "node:global:default:"+node.ID+":default")
	a.Run("var", "put", "a", "k=v")
	keys, _, err := a.API.Keyring().List(nil)
	must.NoError(t, err)
	must.Len(t, 1, keys)
	leaked := keys[0].KeyID

	keyring("remove", leaked).Expect(1)
	keyring("rotate").Expect(1)
	must.StrContains(t, keyring("rotate", "-now").Expect(0).Stdout(), "active")
	must.StrContains(t, keyring("remove", leaked).Expect(1).Stderr(), "root key in use")

	keyring("rotate", "-now", "-full").Expect(0)
	a.Run("node", "identity", "renew", node.ID)
	harness.Eventually(t, "a new identity", func() error {
		if tokenID() == before {
			return errors.New("it has the old one")
		}
		return nil
	})
	harness.Eventually(t, "the old key's removal", func() error {
		if removal := keyring("remove", leaked); removal.Wait() != 0 {
			return errors.New(removal.Stderr())
		}
		return nil
	})

	must.StrContains(t, keyring("rotate", "-prepublish=1h").Expect(0).Stdout(), "prepublished")
	_, public := a.HTTP(http.MethodGet, "/.well-known/jwks.json", "")
	must.Eq(t, 3, strings.Count(public, `"kid"`))
	must.StrNotContains(t, public, leaked)
	must.Eq(t, "v", a.Run("var", "get", "-item=k", "a"))
	a.RunJob(harness.Service("after", "sleep 600"))
}

func TestNomadClientGetsIdentities(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, 1, 0, "")
	server := cluster.Leader()
	server.Run("var", "put", "a", "k=v") // there is a key from here on
	client := cluster.AddClient(harness.Options{Binary: harness.Stock(t)})
	node, err := client.Node()
	must.NoError(t, err)
	must.Eq(t, node.ID+"\n", server.Run("node", "identity", "get", "-t", "{{.nomad_node_id}}", node.ID))

	alloc := server.RunJob(harness.Service("web", "echo up; sleep 600"))
	harness.WaitForText(t, "up", func() string { // not by the api module, which would ask the client itself
		_, output := server.HTTP(http.MethodGet, "/v1/client/fs/logs/"+alloc.ID+"?type=stdout&plain=true&task="+alloc.GetTaskGroup().Tasks[0].Name, "")
		return output
	})
	must.Eq(t, "v", client.Run("var", "get", "-item=k", "a"))
}
