package keyring

import (
	"cmp"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/hashicorp/go-version"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
)

const (
	audience = "nomadproject.io"
	// leeway allows for clocks that differ.
	leeway = time.Minute
	// maxVerified bounds the tokens whose signatures are remembered as good. A node has one at a time.
	maxVerified = 1 << 15
)

// Claims are what an identity says of a node or of a task.
type Claims struct {
	jwt.Claims

	NodeID     string `json:"nomad_node_id,omitempty"`
	NodePool   string `json:"nomad_node_pool,omitempty"`
	Datacenter string `json:"nomad_node_datacenter,omitempty"`
	NodeClass  string `json:"nomad_node_class,omitempty"`

	NodeName *string `json:"nomad_node_name,omitempty"` // only in an introduction, where it may be empty

	Namespace string `json:"nomad_namespace,omitempty"`
	JobID     string `json:"nomad_job_id,omitempty"`
	AllocID   string `json:"nomad_allocation_id,omitempty"`
	Task      string `json:"nomad_task,omitempty"`
	Service   string `json:"nomad_service,omitempty"`

	VaultNamespace string            `json:"vault_namespace,omitempty"`
	VaultRole      string            `json:"vault_role,omitempty"`
	Extra          map[string]string `json:"extra_claims,omitempty"`
}

func registeredClaims(id string, issued time.Time, subject ...string) jwt.Claims {
	at := jwt.NewNumericDate(issued)
	return jwt.Claims{ID: id, Subject: strings.Join(subject, ":"), Audience: jwt.Audience{audience}, IssuedAt: at, NotBefore: at}
}

// NodeClaims returns those of a new identity for a node.
func NodeClaims(region string, node *model.Node, now time.Time, ttl time.Duration) Claims {
	claims := Claims{
		Claims: registeredClaims(uuid.New(), now, "node", region, node.NodePool, node.ID, "default"),
		NodeID: node.ID, NodePool: node.NodePool, Datacenter: node.Datacenter, NodeClass: node.NodeClass,
	}
	claims.Expiry = jwt.NewNumericDate(now.Add(ttl))
	return claims
}

// TaskClaims returns those of one of a task's identities. If that never expires
// they follow from the allocation alone, so every server gives the same.
func TaskClaims(region string, alloc *model.Allocation, task string, identity *model.WorkloadIdentity, now time.Time) Claims {
	id, issued := uuid.Derive(alloc.ID+"/"+task+"/"+identity.Name, 0), time.Unix(0, alloc.CreateTime)
	if identity.TTL > 0 {
		id, issued = uuid.New(), now
	}
	jobID := cmp.Or(alloc.Job.ParentID, alloc.JobID)
	claims := Claims{
		Claims:    registeredClaims(id, issued, region, alloc.Namespace, jobID, alloc.TaskGroup, task, identity.Name),
		Namespace: alloc.Namespace, JobID: jobID, AllocID: alloc.ID, Task: task,
	}
	claims.Audience = identity.Audience
	if identity.TTL > 0 {
		claims.Expiry = jwt.NewNumericDate(now.Add(identity.TTL))
	}
	return claims
}

// Identity is a token whose signature is good. It may have expired.
type Identity struct {
	Claims
	KeyID string
}

// Current reports whether the identity is valid at that time.
func (id *Identity) Current(now time.Time) bool {
	return id.ValidateWithLeeway(jwt.Expected{Time: now, AnyAudience: jwt.Audience{audience}}, leeway) == nil
}

// DueForNode reports whether a node that presents held, which may be nil, is to get a new identity.
func DueForNode(node *model.Node, held *Identity, ttl time.Duration, now time.Time) bool {
	return held == nil || !held.Current(now) || held.Expiry.Time().Sub(now) < ttl/3 ||
		held.NodePool != node.NodePool || held.Datacenter != node.Datacenter || held.NodeClass != node.NodeClass ||
		held.KeyID != node.IdentitySigningKeyID // a newer one was lost on its way, and this one's key may be collected
}

// TakesIdentities reports whether a node's client is recent enough to know of them.
func TakesIdentities(node *model.Node) bool {
	v, err := version.NewVersion(node.Attributes["nomad.version"])
	if err != nil {
		return false
	}
	major, minor := v.Segments()[0], v.Segments()[1]
	return major > 1 || major == 1 && minor >= 11
}

func parse(token model.Credential) (*jwt.JSONWebToken, error) {
	return jwt.ParseSigned(string(token), []jose.SignatureAlgorithm{jose.RS256})
}

// Verify returns the identity in a token that one of the cluster's keys has signed.
func (r *Ring) Verify(now *state.Reader, token model.Credential) (*Identity, bool) {
	r.mu.Lock()
	identity, seen := r.verified[token]
	r.mu.Unlock()
	if seen {
		_, keyExists := now.RootKey(identity.KeyID)
		return identity, keyExists
	}

	parsed, err := parse(token)
	if err != nil {
		return nil, false
	}
	identity = &Identity{KeyID: parsed.Headers[0].KeyID}
	key, err := r.Key(now, identity.KeyID)
	if err != nil || parsed.Claims(key.public, &identity.Claims) != nil {
		return nil, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.verified == nil || len(r.verified) >= maxVerified {
		r.verified = map[model.Credential]*Identity{}
	}
	r.verified[token] = identity
	return identity, true
}
