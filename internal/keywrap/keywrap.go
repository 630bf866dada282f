// Package keywrap opens the secret parts of a stored root key.
package keywrap

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// NewCipher returns AES-GCM whose ciphertexts are a random nonce, the data and the tag.
func NewCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Unwrap returns the cipher with which a root key encrypts variables, and the key with which it signs.
func Unwrap(stored *model.RootKey) (cipher.AEAD, *rsa.PrivateKey, error) {
	wrapped, err := ownWrapping(stored)
	if err != nil {
		return nil, nil, err
	}
	wrapper, err := NewCipher([]byte(wrapped.KeyEncryptionKey))
	if err != nil {
		return nil, nil, err
	}
	aesKey, err := wrapper.Open(nil, nil, wrapped.WrappedDataEncryptionKey.Ciphertext, nil)
	if err != nil {
		return nil, nil, err
	}
	der, err := wrapper.Open(nil, nil, wrapped.WrappedRSAKey.Ciphertext, nil)
	if err != nil {
		return nil, nil, err
	}
	private, err := x509.ParsePKCS1PrivateKey(der)
	if err != nil {
		return nil, nil, err
	}
	encrypter, err := NewCipher(aesKey)
	return encrypter, private, err
}

// ownWrapping finds the wrapping that needs no outside service.
func ownWrapping(stored *model.RootKey) (*model.WrappedKey, error) {
	own := func(w *model.WrappedKey) bool {
		return w.Provider == model.WrapperAEAD && w.KeyEncryptionKey != "" && w.WrappedDataEncryptionKey != nil
	}
	switch i := slices.IndexFunc(stored.WrappedKeys, own); {
	case len(stored.WrappedKeys) == 0:
		return nil, errors.New("its secret parts were redacted, or are only in the keystore of an older Nomad")
	case i < 0:
		return nil, fmt.Errorf("only its keyring provider, %q, can unwrap it", stored.WrappedKeys[0].Provider)
	case stored.WrappedKeys[i].WrappedRSAKey == nil:
		return nil, errors.New("it has no RSA part")
	default:
		return stored.WrappedKeys[i], nil
	}
}
