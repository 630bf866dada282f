package login

import (
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"github.com/drover-sched/drover/internal/model"
)

const (
	fetchTimeout = 10 * time.Second
	maxDocument  = 1 << 20
)

// Keys finds the keys of auth methods. It keeps none, so one that a provider withdraws stops
// working at once. Logins share a fetch, so a provider gets one request at a time from any number of them.
type Keys struct{ fetches singleflight.Group }

// Of returns the keys that a method trusts now.
func (k *Keys) Of(ctx context.Context, method *model.ACLAuthMethod) ([]jose.JSONWebKey, error) {
	if len(method.Config.JWTValidationPubKeys) > 0 {
		return staticKeys(method.Config.JWTValidationPubKeys)
	}
	fetched := k.fetches.DoChan(string(method.Digest()), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		return fetchKeys(ctx, method.Config)
	})
	select {
	case result := <-fetched:
		return result.Val.([]jose.JSONWebKey), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func staticKeys(texts []string) (keys []jose.JSONWebKey, _ error) {
	for i, text := range texts {
		key, err := parseKey(text)
		if err != nil {
			return nil, fmt.Errorf("entry %d of JWTValidationPubKeys: %w", i, err)
		}
		keys = append(keys, jose.JSONWebKey{Key: key})
	}
	return keys, nil
}

func parseKey(text string) (crypto.PublicKey, error) {
	switch block, _ := pem.Decode(cleanPEM(text)); {
	case block == nil:
		return nil, errors.New("it is not PEM")
	case block.Type == "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case block.Type == "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case block.Type == "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	default:
		return nil, errors.New("it is neither a public key nor a certificate")
	}
}

// cleanPEM undoes what editors and indented documents add.
func cleanPEM(text string) (clean []byte) {
	for line := range strings.Lines(text) {
		clean = append(append(clean, strings.Trim(line, "\ufeff \t\r\n")...), '\n')
	}
	return clean
}

func fetchKeys(ctx context.Context, c *model.ACLAuthMethodConfig) (keys []jose.JSONWebKey, err error) {
	address, authorities := c.JWKSURL, c.JWKSCACert
	if address == "" {
		authorities = strings.Join(c.DiscoveryCaPem, "\n")
		if address, err = discover(ctx, c.OIDCDiscoveryURL, authorities); err != nil {
			return nil, fmt.Errorf("OIDC discovery: %w", err)
		}
	}
	var set struct{ Keys []json.RawMessage }
	if err := fetchJSON(ctx, address, authorities, &set); err != nil {
		return nil, fmt.Errorf("fetching the JWKS: %w", err)
	}
	for _, text := range set.Keys { // a key of an unknown kind must not spoil the rest
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the JWKS has no public key for signatures")
	}
	return keys, nil
}

// discover returns the address of an issuer's keys.
func discover(ctx context.Context, issuer, authorities string) (string, error) {
	var provider struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	issuer = strings.TrimSuffix(issuer, "/")
	if err := fetchJSON(ctx, issuer+"/.well-known/openid-configuration", authorities, &provider); err != nil {
		return "", err
	}
	if strings.TrimSuffix(provider.Issuer, "/") != issuer {
		return "", errors.New("the provider's issuer differs from OIDCDiscoveryURL")
	}
	return provider.Keys, nil
}

// fetchJSON trusts only those authorities, if there are any. Anyone can read its errors, so they have neither the URL nor the body.
func fetchJSON(ctx context.Context, address, authorities string, into any) (err error) {
	defer func() {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
	}()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	if authorities != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(cleanPEM(authorities)) {
			return errors.New("the auth method's CA certificate is not PEM")
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Transport: transport}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch body, err := io.ReadAll(io.LimitReader(resp.Body, maxDocument+1)); {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("the provider answered with status %d", resp.StatusCode)
	case len(body) > maxDocument:
		return fmt.Errorf("the provider's answer is larger than %d MiB", maxDocument>>20)
	case json.Unmarshal(body, into) != nil:
		return errors.New("the provider's answer is not the JSON that was expected")
	}
	return nil
}
