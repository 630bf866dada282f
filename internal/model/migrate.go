package model

import (
	"crypto/subtle"
	"encoding/base64"

	"golang.org/x/crypto/blake2b"
)

// MigratesDisk reports whether the allocation's data follows it from one node to another.
func (a *Allocation) MigratesDisk() bool {
	group, ok := a.Group()
	return ok && group.EphemeralDisk != nil && group.EphemeralDisk.Migrate
}

// MigrateToken returns what lets another node fetch the data of one of this node's allocations.
func (n *Node) MigrateToken(allocID string) (Credential, error) {
	hash, err := blake2b.New512([]byte(n.SecretID))
	if err != nil {
		return "", err
	}
	hash.Write([]byte(allocID))
	return Credential(base64.URLEncoding.EncodeToString(hash.Sum(nil))), nil
}

// IsMigrateToken reports whether a token is the MigrateToken of that allocation.
func (n *Node) IsMigrateToken(token Credential, allocID string) bool {
	want, err := n.MigrateToken(allocID)
	return err == nil && subtle.ConstantTimeCompare([]byte(token), []byte(want)) == 1
}
