package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// oneTimeTokenTTL is how long a one-time token waits to be exchanged.
const oneTimeTokenTTL = 10 * time.Minute

var (
	tokensBySecret = newIndex(func(t *model.ACLToken) key { return keyOf(string(t.SecretID)) })
	tokensByAge    = newIndex(func(t *model.ACLToken) key { return tokenBirth(t).key() })
	tokensByExpiry = newIndex(func(t *model.ACLToken) key {
		if t.ExpirationTime == nil {
			return nil
		}
		return keyOf().number(uint64(max(t.ExpirationTime.Unix(), 0)))
	})
	aclTokenTable = newTable("acl_tokens", func(t *model.ACLToken) key { return keyOf(t.AccessorID) }, tokensBySecret, tokensByAge, tokensByExpiry)

	// A token has at most one one-time token, which goes when it does. So they need no collection.
	oneTimeTokensBySecret = newIndex(func(t *model.OneTimeToken) key { return keyOf(string(t.OneTimeSecretID)) })
	oneTimeTokenTable     = newTable("one_time_tokens", func(t *model.OneTimeToken) key { return keyOf(t.AccessorID) }, oneTimeTokensBySecret)

	aclBootstrapTable = newTable("acl_bootstrap", func(*aclBootstrap) key { return onlyRow })
)

// aclBootstrap is the one row that records the latest bootstrap.
type aclBootstrap struct {
	Index uint64
}

func tokenBirth(t *model.ACLToken) birth { return birth{id: t.AccessorID, index: t.CreateIndex} }

// ACLToken finds a token by its accessor.
func (r *Reader) ACLToken(accessorID string) (*model.ACLToken, bool) {
	return aclTokenTable.get(r, keyOf(accessorID))
}

// ACLTokenBySecret finds a token, which may have expired, by its secret.
func (r *Reader) ACLTokenBySecret(secret model.Credential) (*model.ACLToken, bool) {
	token, ok := tokensBySecret.get(r, keyOf(string(secret)))
	return token, ok && token.SecretID == secret
}

// ListACLTokens lists tokens, oldest first.
func (r *Reader) ListACLTokens(q op.QueryOptions) Listing[model.ACLToken] {
	q.Namespace = op.AllNamespaces
	return listByAge(r, aclTokenTable, tokensByAge, &q, tokenBirth)
}

// ExpiredACLTokens yields the tokens that had expired by that time.
func (r *Reader) ExpiredACLTokens(by time.Time) iter.Seq[*model.ACLToken] {
	return func(yield func(*model.ACLToken) bool) {
		for token := range tokensByExpiry.scan(r, keyOf()) {
			if token.ExpirationTime.Unix() > by.Unix() || token.Expired(by) && !yield(token) {
				return
			}
		}
	}
}

// WithCurrentRoles returns a token as it is shown: its roles have their present names, and deleted ones are left out.
func (r *Reader) WithCurrentRoles(token *model.ACLToken) *model.ACLToken {
	if len(token.Roles) == 0 {
		return token
	}
	shown := new(*token)
	shown.Roles = []*model.ACLTokenRoleLink{}
	for _, link := range token.Roles {
		if role, ok := r.ACLRole(link.ID); ok {
			shown.Roles = append(shown.Roles, &model.ACLTokenRoleLink{ID: role.ID, Name: role.Name})
		}
	}
	return shown
}

// ACLIndex returns the index of the last change to any policy, role or token. The next one ends Wait.
func (r *Reader) ACLIndex() uint64 {
	first(aclPolicyTable.scan(r, keyOf()))
	first(aclRoleTable.scan(r, keyOf()))
	first(aclTokenTable.scan(r, keyOf()))
	written := r.watermark().Tables
	return max(written[aclPolicyTable.table], written[aclRoleTable.table], written[aclTokenTable.table], builtInIndex)
}

func (tx *Txn) writeACLToken(c Change[model.ACLToken]) {
	if c.New != nil {
		c.New.Hash, c.New.CreateIndex, c.New.ModifyIndex = c.New.Digest(), tx.index, tx.index
		if c.Old != nil {
			c.New.CreateIndex = c.Old.CreateIndex
		}
	} else {
		tx.dropOneTimeToken(c.Old.AccessorID)
	}
	aclTokenTable.write(tx, c)
	tx.changes.ACLTokens = append(tx.changes.ACLTokens, c)
}

// BootstrapACLs stores the first management token, or another if ResetIndex is that of the latest bootstrap.
type BootstrapACLs struct {
	Token      *model.ACLToken
	ResetIndex uint64
}

// CheckBootstrap says why ACLs cannot be bootstrapped with that reset index, which is 0 for none.
func (r *Reader) CheckBootstrap(resetIndex uint64) error {
	switch done, ok := aclBootstrapTable.get(r, onlyRow); {
	case !ok || resetIndex == done.Index:
		return nil
	case resetIndex == 0:
		return op.BadRequest("ACL bootstrap already done (reset index: %d)", done.Index)
	default:
		return op.BadRequest("Invalid bootstrap reset index (specified %d, reset index: %d)", resetIndex, done.Index)
	}
}

func (c BootstrapACLs) apply(tx *Txn) (*model.ACLToken, error) {
	if err := tx.CheckBootstrap(c.ResetIndex); err != nil {
		return nil, err
	}
	if old, ok := tx.ACLTokenBySecret(c.Token.SecretID); ok { // a secret belongs to one token
		tx.writeACLToken(Change[model.ACLToken]{Old: old})
	}
	tx.writeACLToken(Change[model.ACLToken]{New: c.Token})
	aclBootstrapTable.put(tx, &aclBootstrap{Index: tx.index})
	return c.Token, nil
}

// UpsertACLTokens stores valid tokens that have their IDs and times, and returns them.
// One with a CreateIndex replaces a stored token, and the others are new. A role may be linked by its name alone.
type UpsertACLTokens struct {
	Tokens []*model.ACLToken
}

func (c UpsertACLTokens) apply(tx *Txn) (_ []*model.ACLToken, err error) {
	for _, token := range c.Tokens {
		old, exists := tx.ACLToken(token.AccessorID)
		if token.CreateIndex != 0 && !exists {
			return nil, op.BadRequest("cannot find token %s", token.AccessorID)
		}
		if token.Roles, err = tx.linkRoles(token.Roles); err != nil {
			return nil, err
		}
		if token.Policies == nil && len(token.Roles) > 0 {
			token.Policies = []string{}
		}
		tx.writeACLToken(Change[model.ACLToken]{Old: old, New: token})
	}
	return c.Tokens, nil
}

func (r *Reader) linkRoles(wanted []*model.ACLTokenRoleLink) (links []*model.ACLTokenRoleLink, _ error) {
	for _, link := range wanted {
		role, ok := r.ACLRole(link.ID)
		if link.ID == "" {
			role, ok = r.ACLRoleNamed(link.Name)
		}
		if !ok {
			return nil, op.BadRequest("cannot find role %s", cmp.Or(link.ID, link.Name))
		}
		if !slices.ContainsFunc(links, func(l *model.ACLTokenRoleLink) bool { return l.ID == role.ID }) {
			links = append(links, &model.ACLTokenRoleLink{ID: role.ID, Name: role.Name})
		}
	}
	return links, nil
}

// DeleteACLTokens deletes tokens, or none if one is unknown and SkipMissing is not set.
type DeleteACLTokens struct {
	AccessorIDs []string
	SkipMissing bool
}

func (c DeleteACLTokens) apply(tx *Txn) (Done, error) {
	var missing []string
	for _, id := range c.AccessorIDs {
		if old, ok := tx.ACLToken(id); ok {
			tx.writeACLToken(Change[model.ACLToken]{Old: old})
		} else if !c.SkipMissing {
			missing = append(missing, id)
		}
	}
	if len(missing) > 0 {
		return Done{}, op.BadRequest("Cannot delete nonexistent tokens: %s", strings.Join(missing, ", "))
	}
	return Done{}, nil
}

// IssueOneTimeToken gives a token a one-time token, in place of any that it has.
type IssueOneTimeToken struct {
	AccessorID string
	Secret     model.Credential
}

func (c IssueOneTimeToken) apply(tx *Txn) (*model.OneTimeToken, error) {
	if _, ok := tx.ACLToken(c.AccessorID); !ok {
		return nil, op.ErrPermissionDenied
	}
	issued := &model.OneTimeToken{
		OneTimeSecretID: c.Secret, AccessorID: c.AccessorID, ExpiresAt: tx.now.Add(oneTimeTokenTTL), CreateIndex: tx.index, ModifyIndex: tx.index,
	}
	oneTimeTokenTable.put(tx, issued)
	return issued, nil
}

// Redeemable returns the token that a one-time secret stands for, if neither has expired by that time.
func (r *Reader) Redeemable(secret model.Credential, now time.Time) (*model.ACLToken, error) {
	oneTime, ok := oneTimeTokensBySecret.get(r, keyOf(string(secret)))
	if !ok || oneTime.OneTimeSecretID != secret || now.After(oneTime.ExpiresAt) {
		return nil, op.ErrPermissionDenied
	}
	token, ok := r.ACLToken(oneTime.AccessorID)
	if !ok || token.Expired(now) {
		return nil, op.ErrPermissionDenied
	}
	return r.WithCurrentRoles(token), nil
}

// ExchangeOneTimeToken uses one up, and returns the token that it stood for.
type ExchangeOneTimeToken struct {
	Secret model.Credential
}

func (c ExchangeOneTimeToken) apply(tx *Txn) (*model.ACLToken, error) {
	token, err := tx.Redeemable(c.Secret, tx.now)
	if err == nil {
		tx.dropOneTimeToken(token.AccessorID)
	}
	return token, err
}

func (tx *Txn) dropOneTimeToken(accessorID string) {
	if oneTime, ok := oneTimeTokenTable.get(&tx.Reader, keyOf(accessorID)); ok {
		oneTimeTokenTable.remove(tx, oneTime)
	}
}
