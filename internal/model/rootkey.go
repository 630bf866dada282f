package model

import (
	"strings"
	"time"
)

// RootKeyAlgorithm is how every root key encrypts.
const RootKeyAlgorithm = "aes256-gcm"

// RootKeyState is where a root key is in its life. In every state it decrypts and verifies.
type RootKeyState string

const (
	KeyPrepublished RootKeyState = "prepublished" // becomes active at its PublishTime
	KeyActive       RootKeyState = "active"       // the one key that encrypts and signs
	KeyRekeying     RootKeyState = "rekeying"     // its variables are moving to the active key
	KeyInactive     RootKeyState = "inactive"
)

// RootKeyMeta is what may be told of a root key. Times are Unix nanoseconds.
type RootKeyMeta struct {
	KeyID       string
	Algorithm   string
	State       RootKeyState
	CreateTime  int64
	PublishTime int64 // 0 unless it was prepublished
	CreateIndex uint64
	ModifyIndex uint64
}

// ActiveFrom returns when the key became active, or is due to.
func (k *RootKeyMeta) ActiveFrom() time.Time { return time.Unix(0, max(k.CreateTime, k.PublishTime)) }

// RootKey encrypts variables and signs identities.
type RootKey struct {
	RootKeyMeta
	WrappedKeys []*WrappedKey
}

// Redacted returns the key without its secret parts, and says so in its ID.
func (k *RootKey) Redacted() *RootKey {
	const mark = " [REDACTED]"
	bare := &RootKey{RootKeyMeta: k.RootKeyMeta}
	bare.KeyID = strings.TrimSuffix(k.KeyID, mark) + mark
	return bare
}

// WrapperAEAD is the provider of a WrappedKey that holds its own KeyEncryptionKey.
const WrapperAEAD = "aead"

// WrappedKey is a root key's secret parts, encrypted by one provider.
type WrappedKey struct {
	Provider                 string
	ProviderID               string
	KeyEncryptionKey         Credential
	WrappedDataEncryptionKey *WrappedBlob
	WrappedRSAKey            *WrappedBlob // of PKCS #1 DER
}

// WrappedBlob is one encrypted part of a root key.
type WrappedBlob struct {
	Ciphertext []byte
	KeyInfo    *WrappedKeyInfo
}

// WrappedKeyInfo names the root key that a blob belongs to.
type WrappedKeyInfo struct {
	KeyId string
}

// PublicKey verifies what a root key has signed.
type PublicKey struct {
	KeyID      string
	PublicKey  []byte // PKCS #1 DER
	Algorithm  string
	Use        string
	CreateTime int64
}
