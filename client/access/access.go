// Package access finds out from the servers, Drover's or Nomad's, what a token
// may do, so that a client can enforce ACLs on what it answers itself.
package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	// maxRemembered bounds the tokens whose rights are kept. Only valid ones are.
	maxRemembered = 1024
	// askWait bounds the questions about one token, and renewWait those whose last answer can stand in.
	askWait   = 10 * time.Second
	renewWait = 2 * time.Second
)

// Resolver turns tokens into rights. Set its fields before the first use.
type Resolver struct {
	Servers op.Caller
	// TTL is how long an answer is used without asking again. While no server
	// answers it is used for longer, so that an outage does not lock operators out of a node.
	TTL time.Duration

	compiler acl.Compiler
	mu       sync.Mutex // guards known
	known    map[model.Credential]answer
}

type answer struct {
	rights  *acl.Rights
	expires time.Time // zero for never
	asked   time.Time
}

// Rights returns those of a credential, or op.ErrPermissionDenied if it is not valid at that time.
func (r *Resolver) Rights(ctx context.Context, credential model.Credential, now time.Time) (*acl.Rights, error) {
	r.mu.Lock()
	last, remembered := r.known[credential]
	r.mu.Unlock()
	if !remembered || now.Sub(last.asked) >= r.TTL {
		wait := askWait
		if remembered {
			wait = renewWait
		}
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		switch fresh, err := r.ask(ctx, credential); {
		case err == nil:
			last, last.asked = fresh, now
			r.remember(credential, last)
		case refusal(err):
			r.forget(credential)
			return nil, op.ErrPermissionDenied
		case !remembered:
			return nil, err
		}
	}
	if !last.expires.IsZero() && !now.Before(last.expires) {
		return nil, op.ErrPermissionDenied
	}
	return last.rights, nil
}

// refusal tells a verdict on a token from a failure to get one. Nomad has several words for it.
func refusal(err error) bool {
	return errors.Is(err, op.ErrPermissionDenied) ||
		slices.ContainsFunc([]string{"ACL token not found", "ACL token expired", "ACL token is invalid", "allocation is terminal", "allocation does not exist"},
			func(text string) bool { return strings.Contains(err.Error(), text) })
}

func (r *Resolver) remember(credential model.Credential, a answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.known[credential]; r.known == nil || !known && len(r.known) >= maxRemembered {
		r.known = map[model.Credential]answer{}
	}
	r.known[credential] = a
}

func (r *Resolver) forget(credential model.Credential) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.known, credential)
}

// ask puts its questions in the bearer's own name: a node may read no policy.
func (r *Resolver) ask(ctx context.Context, credential model.Credential) (answer, error) {
	as := op.QueryOptions{Envelope: op.Envelope{AuthToken: credential}, AllowStale: true}
	who, err := op.WhoAmI.Call(ctx, r.Servers, new(as))
	if err != nil {
		return answer{}, err
	}
	var held *op.PolicySetReply
	switch bearer := who.Identity; {
	case bearer == nil, bearer.ACLToken == nil && bearer.Claims == nil:
		return answer{}, op.ErrPermissionDenied
	case bearer.ACLToken == nil:
		held, err = op.GetClaimPolicies.Call(ctx, r.Servers, new(as))
	case bearer.ACLToken.Type == model.ManagementToken, bearer.ACLToken.AccessorID == op.ACLsOffAccessor:
		return answer{rights: acl.Unlimited, expires: expiry(bearer, credential)}, nil
	default:
		held, err = r.policiesOf(ctx, bearer.ACLToken, as)
	}
	if err != nil {
		return answer{}, err
	}
	var policies []*model.ACLPolicy
	for _, name := range slices.Sorted(maps.Keys(held.Policies)) {
		if policy := held.Policies[name]; policy != nil {
			policies = append(policies, policy)
		}
	}
	rights, err := r.compiler.Compile(policies)
	return answer{rights: rights, expires: expiry(who.Identity, credential)}, err
}

func expiry(bearer *op.Bearer, credential model.Credential) time.Time {
	if token := bearer.ACLToken; token != nil && token.ExpirationTime != nil {
		return *token.ExpirationTime
	}
	return ExpiryOf(credential)
}

// ExpiryOf returns the zero time for an identity that never expires. It verifies nothing.
func ExpiryOf(identity model.Credential) time.Time {
	var claims jwt.Claims
	if parsed, err := jwt.ParseSigned(string(identity), []jose.SignatureAlgorithm{jose.RS256, jose.EdDSA}); err == nil {
		_ = parsed.UnsafeClaimsWithoutVerification(&claims) // what cannot be read has no expiry to go by
	}
	return claims.Expiry.Time()
}

func (r *Resolver) policiesOf(ctx context.Context, token *model.ACLToken, as op.QueryOptions) (*op.PolicySetReply, error) {
	names := slices.Clip(token.Policies)
	if len(token.Roles) > 0 {
		found, err := op.GetRoles.Call(ctx, r.Servers, &op.RoleSetRequest{QueryOptions: as, ACLRoleIDs: token.RoleIDs()})
		if err != nil {
			return nil, err
		}
		for _, role := range found.ACLRoles {
			if role != nil {
				names = append(names, role.PolicyNames()...)
			}
		}
	}
	if len(names) == 0 {
		return &op.PolicySetReply{}, nil
	}
	return op.GetPolicies.Call(ctx, r.Servers, &op.PolicySetRequest{QueryOptions: as, Names: names})
}
