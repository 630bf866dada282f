package keyring

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

const introduction = "node-introduction"

// IntroductionClaims returns those of a token that lets new nodes into a pool: all, or only those of that name.
func IntroductionClaims(region, pool, name string, now time.Time, ttl time.Duration) Claims {
	claims := Claims{Claims: registeredClaims(uuid.New(), now, introduction, region, pool, name, "default"), NodePool: pool, NodeName: &name}
	claims.Expiry = jwt.NewNumericDate(now.Add(ttl))
	return claims
}

func (c *Claims) isIntroduction() bool {
	return c.NodeName != nil && strings.HasPrefix(c.Subject, introduction+":")
}

// IsIntroduction reports whether a token has the form of one that introduces a new node. It verifies nothing.
func IsIntroduction(token model.Credential) bool {
	var claims Claims
	parsed, err := parse(token)
	return err == nil && parsed.UnsafeClaimsWithoutVerification(&claims) == nil && claims.isIntroduction()
}

// Introduces says why an identity, which may be nil, does not introduce a node at that time.
func (id *Identity) Introduces(node *model.Node, now time.Time) error {
	switch {
	case id == nil || !id.isIntroduction():
		return errors.New("it has none that this cluster signed")
	case !id.Current(now) || now.After(id.Expiry.Time()):
		return errors.New("its token has expired")
	case id.NodePool != node.NodePool:
		return fmt.Errorf("its token is for the pool %q", id.NodePool)
	case *id.NodeName != "" && *id.NodeName != node.Name:
		return fmt.Errorf("its token is for the node %q", *id.NodeName)
	}
	return nil
}
