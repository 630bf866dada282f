// Package login checks a JWT against an auth method, and works out what its bearer is given.
package login

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	josejson "github.com/go-jose/go-jose/v4/json"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/drover-sched/drover/internal/model"
)

const (
	// maxJWT bounds what a caller without any token can have parsed.
	maxJWT = 64 << 10

	defaultLeeway    = 150 * time.Second
	defaultClockSkew = time.Minute
)

// asymmetric lists the algorithms that a method may allow. With any other, whoever knows a public key could sign.
var asymmetric = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512, jose.PS256, jose.PS384, jose.PS512, jose.EdDSA,
}

// JWT is well formed, and signed by an algorithm that its method allows.
type JWT struct {
	signed *jose.JSONWebSignature
	config *model.ACLAuthMethodConfig
}

// Parse reads a JWT that is sent to a method. It needs no keys, so a bad one costs no fetch.
func Parse(config *model.ACLAuthMethodConfig, token model.Credential) (JWT, error) {
	if len(token) > maxJWT {
		return JWT{}, fmt.Errorf("the JWT is larger than %d KiB", maxJWT>>10)
	}
	var allowed []jose.SignatureAlgorithm
	for _, name := range config.SigningAlgs {
		if allowed = append(allowed, jose.SignatureAlgorithm(name)); !slices.Contains(asymmetric, jose.SignatureAlgorithm(name)) {
			return JWT{}, fmt.Errorf("the auth method's SigningAlgs has %q, which is not one of %v", name, asymmetric)
		}
	}
	if allowed == nil {
		allowed = []jose.SignatureAlgorithm{jose.RS256}
	}
	signed, err := jose.ParseSignedCompact(string(token), allowed)
	return JWT{signed: signed, config: config}, err
}

// Verify returns the claims of a JWT that one of the keys has signed, and that meets its method's bounds at that time.
func (t JWT) Verify(keys []jose.JSONWebKey, now time.Time) (Claims, error) {
	payload, err := t.payload(keys)
	if err != nil {
		return nil, err
	}
	var registered jwt.Claims
	var all Claims
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber() // an ID may have more digits than a float
	if err := cmp.Or(decoder.Decode(&all), josejson.Unmarshal(payload, &registered)); err != nil {
		return nil, fmt.Errorf("the JWT's claims are malformed: %w", err)
	}
	c := t.config
	if len(c.BoundAudiences) > 0 && !slices.ContainsFunc(c.BoundAudiences, registered.Audience.Contains) {
		return nil, errors.New("the JWT's audience (aud) is none of the auth method's BoundAudiences")
	}
	if len(c.BoundIssuer) > 0 && (registered.Issuer == "" || !slices.Contains(c.BoundIssuer, registered.Issuer)) {
		return nil, fmt.Errorf("the JWT's issuer (iss) %q is not in the auth method's BoundIssuer", registered.Issuer)
	}
	if err := checkTimes(c, registered, now); err != nil {
		return nil, err
	}
	return all, nil
}

func (t JWT) payload(keys []jose.JSONWebKey) ([]byte, error) {
	id := t.signed.Signatures[0].Header.KeyID
	for _, key := range keys {
		if id != "" && key.KeyID != "" && id != key.KeyID {
			continue
		}
		if payload, err := t.signed.Verify(key.Key); err == nil {
			return payload, nil
		}
	}
	return nil, errors.New("none of the auth method's keys made the JWT's signature")
}

// checkTimes follows Nomad: the leeways for expiry and start stand in for claims that are missing, and extend no others.
func checkTimes(c *model.ACLAuthMethodConfig, claims jwt.Claims, now time.Time) error {
	leeway := func(set, fallback time.Duration) time.Duration { return max(cmp.Or(set, fallback), 0) }
	issued, start, end := claims.IssuedAt.Time(), claims.NotBefore.Time(), claims.Expiry.Time()
	if issued.IsZero() && start.IsZero() && end.IsZero() {
		return errors.New("the JWT has none of the claims iat, nbf and exp")
	}
	if end.IsZero() {
		end = slices.MaxFunc([]time.Time{issued, start}, time.Time.Compare).Add(leeway(c.ExpirationLeeway, defaultLeeway))
	}
	start = cmp.Or(start, issued, end.Add(-leeway(c.NotBeforeLeeway, defaultLeeway)))
	switch skew := leeway(c.ClockSkewLeeway, defaultClockSkew); {
	case now.Add(skew).Before(start):
		return errors.New("the JWT is not valid yet (nbf)")
	case now.Add(-skew).After(end):
		return errors.New("the JWT has expired (exp)")
	case now.Add(skew).Before(issued):
		return errors.New("the JWT was issued in the future (iat)")
	}
	return nil
}
