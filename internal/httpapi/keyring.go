package httpapi

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// minKeySetAge is the shortest time for which a verifier is told to keep the public keys.
const minKeySetAge = 15 * time.Minute

func keyringRoutes() []route {
	return []route{
		{http.MethodGet, "/.well-known/jwks.json", publicKeySet},
		unindexed(get("/.well-known/openid-configuration", op.GetOIDCConfig, optionsOnly, oidcDiscovery)),
		get("/v1/operator/keyring/keys", op.ListRootKeys, optionsOnly, list(func(r *op.RootKeysReply) []*model.RootKeyMeta { return r.Keys })),
		put("/v1/operator/keyring/rotate", op.RotateRootKey, keyRotation, whole),
		del("/v1/operator/keyring/key/{id}", op.DeleteRootKey, keyToDelete, whole),
		get("/v1/client/identity", op.GetNodeIdentity, onNode, whole),
		put("/v1/client/identity/renew", op.RenewNodeIdentity, nodeToRenew, whole),
	}
}

func oidcDiscovery(r *op.OIDCConfigReply) (any, error) {
	if r.OIDCDiscovery == nil {
		return nil, op.NotFound("OIDC Discovery endpoint disabled")
	}
	return r.OIDCDiscovery, nil
}

func keyRotation(r *request) *op.RotateKeyRequest {
	parseInt64 := func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }
	return &op.RotateKeyRequest{
		Algorithm:   r.param("algo"),
		Full:        r.query.Has("full") && r.flagOr("full", true),
		PublishTime: typed(r, "publish_time", "time in Unix nanoseconds", parseInt64),
	}
}

func keyToDelete(r *request) *op.DeleteKeyRequest {
	return &op.DeleteKeyRequest{KeyID: r.id(), Force: r.flag("force")}
}

// nodeToRenew takes the node from the body too.
func nodeToRenew(r *request) *op.OnNode {
	if id := optionalBody[struct{ NodeID string }](r).NodeID; id != "" {
		return &op.OnNode{NodeID: cmp.Or(r.param("node_id"), id)}
	}
	return onNode(r)
}

// publicKeySet lets verifiers keep the keys until the newest is due a prepublished successor.
func publicKeySet(r *request) (any, error) {
	reply, err := call(r, op.ListPublicKeys, &op.QueryOptions{})
	if err != nil {
		return nil, err
	}
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	var newest int64
	for _, key := range reply.PublicKeys {
		public, err := x509.ParsePKCS1PublicKey(key.PublicKey)
		if err != nil {
			return nil, fmt.Errorf("public key %s (%s): %w", key.KeyID, key.Algorithm, err)
		}
		set.Keys = append(set.Keys, jose.JSONWebKey{Key: public, KeyID: key.KeyID, Algorithm: key.Algorithm, Use: key.Use})
		newest = max(newest, key.CreateTime)
	}
	age := max(time.Until(time.Unix(0, newest).Add(reply.RotationThreshold/2)), minKeySetAge)
	r.out.Header().Set("Cache-Control", fmt.Sprintf("max-age=%d", age/time.Second))
	return set, nil
}
