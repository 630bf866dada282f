package membership

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/hashicorp/serf/serf"
	"github.com/shoenig/test/must"
)

func TestAVanishedServerHasLeftUntilItReturns(t *testing.T) {
	var r Roster
	a, b := Server{ID: "a", Status: Alive}, Server{ID: "b", Status: Alive}
	r.set(Servers{b, a})
	_, changed := r.Watch()
	r.set(Servers{a})
	<-changed
	must.Eq(t, Servers{a, {ID: "b", Status: Left}}, r.Servers())
	r.set(Servers{a, {ID: "b", Name: "former", Status: Failed}, b})
	must.Eq(t, Servers{a, b}, r.Servers())
}

func TestLocate(t *testing.T) {
	all := Servers{{ID: "a", PeerAddr: "2", Status: Alive}, {ID: "b", PeerAddr: "9", Status: Failed}}
	must.Eq(t, "2", all.Locate(raft.Server{ID: "a", Address: "1"}))
	must.Eq(t, "3", all.Locate(raft.Server{ID: "b", Address: "3"}))
	must.Eq(t, "", all.Locate(raft.Server{ID: "c", Address: "2"}))
}

func TestAdmission(t *testing.T) {
	admit := func(role, region string) error {
		return admission{region: "eu"}.NotifyMerge([]*serf.Member{{Tags: map[string]string{"role": role, "region": region}}})
	}
	must.NoError(t, admit("drover", "eu"))
	must.ErrorContains(t, admit("nomad", "eu"), "not a Drover server")
	must.ErrorContains(t, admit("drover", "us"), "federate")
}

func TestTheKeyringFileWins(t *testing.T) {
	dir := t.TempDir()
	primary := func(configured string) (string, error) {
		s := serf.DefaultConfig()
		if err := setKeyring(s, dir, []byte(configured), hclog.NewNullLogger()); err != nil {
			return "", err
		}
		return string(s.MemberlistConfig.Keyring.GetPrimaryKey()), nil
	}
	for _, configured := range []string{"the first key...", "the second key..", ""} {
		key, err := primary(configured)
		must.NoError(t, err)
		must.Eq(t, "the first key...", key)
	}
	for _, damaged := range []string{"", "[]", `["!"]`, `["AAAA"]`} {
		must.NoError(t, os.WriteFile(filepath.Join(dir, "serf.keyring"), []byte(damaged), 0o600))
		_, err := primary("the first key...")
		must.ErrorContains(t, err, "gossip key")
	}
}
