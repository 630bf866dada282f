package main

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// signingKey is the operator's own. It is OpenPGP because apt takes nothing else.
type signingKey struct{ entity *openpgp.Entity }

var signing = &packet.Config{DefaultHash: crypto.SHA512}

func readKey(path, passphrase string) (signingKey, error) {
	if path == "" {
		return signingKey{}, errors.New("set RELEASE_KEY to the file of an OpenPGP secret key: see docs/releasing.md")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return signingKey{}, err
	}
	keys, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
	if err != nil {
		keys, err = openpgp.ReadKeyRing(bytes.NewReader(content))
	}
	switch {
	case err != nil:
		return signingKey{}, fmt.Errorf("%s is not an OpenPGP key: %w", path, err)
	case len(keys) != 1 || keys[0].PrivateKey == nil:
		return signingKey{}, fmt.Errorf("%s must hold one secret key, as from gpg --export-secret-keys", path)
	}
	if err := keys[0].DecryptPrivateKeys([]byte(passphrase)); err != nil {
		return signingKey{}, fmt.Errorf("RELEASE_KEY_PASSPHRASE does not unlock %s: %w", path, err)
	}
	if _, ok := keys[0].SigningKey(time.Now()); !ok {
		return signingKey{}, fmt.Errorf("%s has expired, or cannot sign", path)
	}
	return signingKey{keys[0]}, nil
}

func (k signingKey) public() ([]byte, error) {
	var out bytes.Buffer
	err := k.entity.Serialize(&out)
	return out.Bytes(), err
}

func (k signingKey) sign(content []byte) ([]byte, error) {
	var out bytes.Buffer
	err := openpgp.DetachSign(&out, k.entity, bytes.NewReader(content), signing)
	return out.Bytes(), err
}

func (k signingKey) verify(content, signature []byte) error {
	_, err := openpgp.CheckDetachedSignature(openpgp.EntityList{k.entity}, bytes.NewReader(content), bytes.NewReader(signature), nil)
	return err
}

// seal puts text and its signature in one file, so that a reader never gets one without the other.
func (k signingKey) seal(text string) ([]byte, error) {
	key, _ := k.entity.SigningKey(time.Now())
	var out bytes.Buffer
	plain, err := clearsign.Encode(&out, key.PrivateKey, signing)
	if err != nil {
		return nil, err
	}
	_, err = plain.Write([]byte(text))
	if err := errors.Join(err, plain.Close()); err != nil {
		return nil, err
	}
	return withChecksum(out.Bytes())
}

// withChecksum armours a sealed text's signature anew. The library leaves out
// the optional checksum, without which GnuPG 2.2 can misread the end of one.
func withChecksum(sealed []byte) ([]byte, error) {
	block, _ := clearsign.Decode(sealed)
	out := bytes.NewBuffer(bytes.Clone(sealed[:bytes.LastIndex(sealed, []byte("-----BEGIN "))]))
	armored, err := armor.Encode(out, openpgp.SignatureType, nil)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(armored, block.ArmoredSignature.Body)
	err = errors.Join(err, armored.Close())
	return append(out.Bytes(), '\n'), err
}

func (k signingKey) unseal(sealed []byte) (string, error) {
	block, _ := clearsign.Decode(sealed)
	if block == nil {
		return "", errors.New("it is not signed")
	}
	_, err := block.VerifySignature(openpgp.EntityList{k.entity}, nil)
	return string(block.Plaintext), err
}
