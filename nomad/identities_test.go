package nomad

import (
	"maps"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/keyring"
)

// keyedServer returns a lone server that has its first key.
func keyedServer(t *testing.T) *Server {
	config := DefaultConfig()
	config.RPC.Bind = "127.0.0.1:0"
	s, err := New(config)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, s.Shutdown()) })
	_, err = s.keys.Await(t.Context(), s.store, s.store.Read())
	must.NoError(t, err)
	return s
}

func callWith[Req op.Request, Reply any](t *testing.T, s *Server, token model.Credential, o op.Op[Req, Reply], req Req) (*Reply, error) {
	*req.Head() = op.Envelope{Region: s.config.Region, AuthToken: token}
	return o.Call(t.Context(), s, req)
}

func recentNode() *model.Node {
	node := modeltest.Node()
	node.ID, node.SecretID, node.Attributes["nomad.version"] = uuid.New(), model.Credential(uuid.New()), "1.11.3"
	return node
}

func TestNodeCredentials(t *testing.T) {
	s, node, other := keyedServer(t), recentNode(), recentNode()
	outcome := func(reply *op.NodeUpdateReply, err error) string {
		switch {
		case err != nil:
			return err.Error()
		case reply.SignedIdentity != nil:
			return "issued"
		}
		return "accepted"
	}
	register := func(node *model.Node, token model.Credential) string {
		return outcome(callWith(t, s, token, op.RegisterNode, &op.NodeRegisterRequest{Node: new(*node)}))
	}
	beat := func(token model.Credential, force bool) string {
		return outcome(callWith(t, s, token, op.Heartbeat, &op.HeartbeatRequest{NodeID: node.ID, ForceIdentityRenewal: force}))
	}
	key, err := s.keys.Active(s.store.Read())
	must.NoError(t, err)
	aged := func(node *model.Node, hours time.Duration) model.Credential {
		token, err := key.Sign(keyring.NodeClaims("global", node, time.Now().Add(-hours*time.Hour), 24*time.Hour))
		must.NoError(t, err)
		return token
	}
	const denied = "Permission denied"

	must.Eq(t, denied, register(node, node.SecretID))
	must.Eq(t, denied, register(node, aged(node, 25)))
	must.Eq(t, "node not found", beat(aged(node, 0), false))
	must.Eq(t, "issued", register(node, ""))
	must.Eq(t, "issued", register(other, ""))
	stored, _ := s.store.Read().Node(node.ID)
	must.Eq(t, key.ID, stored.IdentitySigningKeyID)

	for name, c := range map[string]struct {
		token          model.Credential
		register, beat string
	}{
		"none":               {"", "issued", denied},
		"secret":             {node.SecretID, "issued", "issued"},
		"identity":           {aged(node, 1), "accepted", "accepted"},
		"ageing":             {aged(node, 17), "issued", "issued"},
		"expired":            {aged(node, 25), "issued", denied},
		"unverifiable":       {aged(node, 1) + "AAAA", denied, denied},
		"another's secret":   {other.SecretID, denied, denied},
		"another's identity": {aged(other, 1), denied, denied},
	} {
		must.Eq(t, c.register, register(node, c.token), must.Sprint(name))
		must.Eq(t, c.beat, beat(c.token, false), must.Sprint(name))
	}
	must.Eq(t, "issued", beat(aged(node, 1), true))

	impostor := new(*node)
	impostor.SecretID = model.Credential(uuid.New())
	must.StrContains(t, register(impostor, aged(node, 25)), op.ErrNodeSecret.Error())
}

func TestOnlyNomadClientsGetTaskIdentities(t *testing.T) {
	s, node := keyedServer(t), recentNode()
	fetch := func() *model.Allocation {
		list, err := callWith(t, s, node.SecretID, op.WatchAllocs,
			&op.NodeRequest{QueryOptions: op.QueryOptions{MinQueryIndex: 1}, NodeID: node.ID, SecretID: node.SecretID})
		must.NoError(t, err)
		req := &op.AllocsRequest{}
		for id := range list.Allocs {
			req.AllocIDs = append(req.AllocIDs, id)
		}
		reply, err := callWith(t, s, node.SecretID, op.FetchAllocs, req)
		must.NoError(t, err)
		must.SliceNotEmpty(t, reply.Allocs)
		return reply.Allocs[0]
	}
	register := func() {
		_, err := callWith(t, s, "", op.RegisterNode, &op.NodeRegisterRequest{Node: new(*node)})
		must.NoError(t, err)
	}
	delete(node.Attributes, "drover.version")
	register()
	_, err := callWith(t, s, "", op.RegisterJob, &op.JobRegisterRequest{Job: modeltest.Job(model.JobTypeService)})
	must.NoError(t, err)

	alloc := fetch()
	group, _ := alloc.Group()
	identity, ok := s.keys.Verify(s.store.Read(), alloc.SignedIdentities[group.Tasks[0].Name])
	must.True(t, ok)
	must.Eq(t, alloc.ID, identity.AllocID)
	must.Eq(t, alloc.SigningKeyID, identity.KeyID)
	must.Nil(t, identity.Expiry)

	node.Attributes = maps.Clone(node.Attributes)
	node.Attributes["drover.version"] = "0.1.0"
	register()
	must.Nil(t, fetch().SignedIdentities)
}
