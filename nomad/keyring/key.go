package keyring

import (
	"crypto/cipher"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"fmt"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/drover-sched/drover/internal/keywrap"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

const (
	aesKeySize = 32
	rsaBits    = 2048
)

// Key is a root key that is ready for use.
type Key struct {
	ID     string
	cipher cipher.AEAD
	public *rsa.PublicKey
	signer jose.Signer
}

// Generate makes a root key, in the form that is stored. It keeps a core busy for a tenth of a second or so.
func Generate() (*model.RootKey, error) {
	private, err := rsa.GenerateKey(rand.Reader, rsaBits)
	if err != nil {
		return nil, fmt.Errorf("cannot make a root key: %w", err)
	}
	id, wrapping := uuid.New(), randomKey()
	wrapper, err := keywrap.NewCipher(wrapping)
	if err != nil {
		return nil, err
	}
	wrap := func(secret []byte) *model.WrappedBlob {
		return &model.WrappedBlob{Ciphertext: wrapper.Seal(nil, nil, secret, nil), KeyInfo: &model.WrappedKeyInfo{KeyId: id}}
	}
	return &model.RootKey{
		RootKeyMeta: model.RootKeyMeta{KeyID: id, Algorithm: model.RootKeyAlgorithm},
		WrappedKeys: []*model.WrappedKey{{
			Provider: model.WrapperAEAD, ProviderID: model.WrapperAEAD, KeyEncryptionKey: model.Credential(wrapping),
			WrappedDataEncryptionKey: wrap(randomKey()), WrappedRSAKey: wrap(x509.MarshalPKCS1PrivateKey(private)),
		}},
	}, nil
}

func randomKey() []byte {
	key := make([]byte, aesKeySize)
	rand.Read(key)
	return key
}

func unwrap(stored *model.RootKey) (*Key, error) {
	encrypter, private, err := keywrap.Unwrap(stored)
	if err != nil {
		return nil, err
	}
	key := &Key{ID: stored.KeyID, cipher: encrypter, public: &private.PublicKey}
	key.signer, err = jose.NewSigner(
		jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: private, KeyID: key.ID}},
		new(jose.SignerOptions).WithType("JWT"))
	return key, err
}

// Seal encrypts a variable.
func (k *Key) Seal(variable *model.Variable) (*model.SealedVariable, error) {
	plain, err := json.Marshal(variable.Items)
	if err != nil {
		return nil, err
	}
	data := k.cipher.Seal(nil, nil, plain, []byte(k.ID))
	return &model.SealedVariable{VariableMetadata: variable.VariableMetadata, Data: data, KeyID: k.ID}, nil
}

func (k *Key) open(sealed *model.SealedVariable) (*model.Variable, error) {
	plain, err := k.cipher.Open(nil, nil, sealed.Data, []byte(k.ID))
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt variable %q: %w", sealed.Path, err)
	}
	variable := &model.Variable{VariableMetadata: sealed.VariableMetadata}
	return variable, json.Unmarshal(plain, &variable.Items)
}

// Sign returns the token of an identity. It takes over a millisecond. Equal claims give equal tokens.
func (k *Key) Sign(claims Claims) (model.Credential, error) {
	token, err := jwt.Signed(k.signer).Claims(claims).Serialize()
	return model.Credential(token), err
}
