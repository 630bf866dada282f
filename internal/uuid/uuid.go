// Package uuid makes and recognises the IDs of nodes, allocations, evaluations and keys.
package uuid

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
)

// Len is the length of an ID in its text form.
const Len = 36

// New returns 128 random bits in the 8-4-4-4-12 form.
func New() string {
	var raw [16]byte
	_, _ = rand.Read(raw[:]) // never fails, by its contract
	return format(raw[:])
}

// Derive returns the nth of the IDs that follow from seed, the same on every machine.
func Derive(seed string, n int) string {
	sum := sha256.Sum256([]byte(seed + "/" + strconv.Itoa(n)))
	return format(sum[:16])
}

func format(raw []byte) string {
	digits := hex.EncodeToString(raw)
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

// Valid reports whether id is a whole ID.
func Valid(id string) bool {
	return len(id) == Len && ValidPrefix(id)
}

// ValidPrefix reports whether an ID can start with prefix.
func ValidPrefix(prefix string) bool {
	for i, c := range []byte(prefix) {
		isDigit := '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F'
		wantDash := i == 8 || i == 13 || i == 18 || i == 23
		if wantDash && c != '-' || !wantDash && !isDigit {
			return false
		}
	}
	return len(prefix) <= Len
}

// Short returns the first eight characters, by which people know an ID.
func Short(id string) string {
	return id[:min(8, len(id))]
}
