package model

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/deep"
)

// AuthMethodType says how the users of an auth method log in.
type AuthMethodType string

const (
	JWTAuth  AuthMethodType = "JWT"
	OIDCAuth AuthMethodType = "OIDC" // can be stored, but not logged in with
)

// TokenLocality says whether an auth method's tokens are global.
type TokenLocality string

const (
	LocalTokens  TokenLocality = "local"
	GlobalTokens TokenLocality = "global"
)

const defaultTokenNameFormat = "${auth_method_type}-${auth_method_name}"

// AuthSecret is a secret of an auth method. Only msgpack has it: JSON and logs say whether there is one.
type AuthSecret string

const redactedSecret AuthSecret = "redacted"

func (s AuthSecret) redacted() AuthSecret {
	if s == "" {
		return ""
	}
	return redactedSecret
}

func (s AuthSecret) String() string { return string(s.redacted()) }

// GoString hides the secret from the %#v verb too.
func (s AuthSecret) GoString() string { return s.String() }

// MarshalJSON hides it from JSON.
func (s AuthSecret) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

// ACLAuthMethod says whose JWTs can be exchanged for tokens.
type ACLAuthMethod struct {
	Name            string
	Type            AuthMethodType
	TokenLocality   TokenLocality
	TokenNameFormat string
	MaxTokenTTL     time.Duration
	Default         bool
	Config          *ACLAuthMethodConfig
	Hash            []byte
	CreateTime      time.Time
	ModifyTime      time.Time
	CreateIndex     uint64
	ModifyIndex     uint64
}

// ACLAuthMethodConfig says how a JWT is checked, and which of its claims binding rules see.
type ACLAuthMethodConfig struct {
	// The keys come from the first of these three that is set.
	JWTValidationPubKeys []string
	JWKSURL              string
	OIDCDiscoveryURL     string

	JWKSCACert     string
	DiscoveryCaPem []string

	BoundAudiences []string
	BoundIssuer    []string
	SigningAlgs    []string

	// For each leeway, 0 is the default and a negative one is none.
	ExpirationLeeway time.Duration
	NotBeforeLeeway  time.Duration
	ClockSkewLeeway  time.Duration

	ClaimMappings     map[string]string // from a claim, or a JSON pointer, to a name
	ListClaimMappings map[string]string
	VerboseLogging    bool

	OIDCClientID        string
	OIDCClientSecret    AuthSecret
	OIDCClientAssertion *OIDCClientAssertion
	OIDCEnablePKCE      bool
	OIDCDisableUserInfo bool
	OIDCScopes          []string
	AllowedRedirectURIs []string
}

// OIDCClientAssertion says how the servers would prove themselves to an OIDC provider.
type OIDCClientAssertion struct {
	KeySource    AssertionKeySource
	Audience     []string
	PrivateKey   *OIDCClientAssertionKey
	ExtraHeaders map[string]string
	KeyAlgorithm string
	ClientSecret AuthSecret
}

// AssertionKeySource says what signs an OIDCClientAssertion.
type AssertionKeySource string

const (
	assertWithRootKey    AssertionKeySource = "nomad"
	assertWithPrivateKey AssertionKeySource = "private_key"
	assertWithSecret     AssertionKeySource = "client_secret"
)

// OIDCClientAssertionKey is a key of the operator's, and what names it to the provider.
type OIDCClientAssertionKey struct {
	PemKey      AuthSecret
	PemKeyFile  string
	KeyIDHeader string
	PemCert     string
	PemCertFile string
	KeyID       string
}

// ACLAuthMethodStub is what anyone may know of an auth method.
type ACLAuthMethodStub struct {
	Name        string
	Type        AuthMethodType
	Default     bool
	Hash        []byte
	CreateIndex uint64
	ModifyIndex uint64
}

// Stub returns the method as lists show it.
func (m *ACLAuthMethod) Stub() *ACLAuthMethodStub {
	return &ACLAuthMethodStub{Name: m.Name, Type: m.Type, Default: m.Default, Hash: m.Hash, CreateIndex: m.CreateIndex, ModifyIndex: m.ModifyIndex}
}

// Digest returns what the method's Hash is to be. Anyone may see that, so no secret goes into it.
func (m *ACLAuthMethod) Digest() []byte {
	text, _ := json.Marshal([]any{m.Name, m.Type, m.TokenLocality, m.TokenNameFormat, m.MaxTokenTTL, m.Default, m.Config}) // all of these encode
	return digest(string(text))
}

// secrets returns the places of a method's secrets. Those that it cannot have are nil.
func (m *ACLAuthMethod) secrets() (places [3]*AuthSecret) {
	if c := m.Config; c != nil {
		places[0] = &c.OIDCClientSecret
		if a := c.OIDCClientAssertion; a != nil {
			places[1] = &a.ClientSecret
			if a.PrivateKey != nil {
				places[2] = &a.PrivateKey.PemKey
			}
		}
	}
	return places
}

// Redacted returns a copy without secrets.
func (m *ACLAuthMethod) Redacted() *ACLAuthMethod {
	shown := deep.Copy(m)
	for _, secret := range shown.secrets() {
		if secret != nil {
			*secret = secret.redacted()
		}
	}
	return shown
}

// Over returns the method to store when m is sent. What m leaves out or has only
// in redacted form comes from old, which may be nil, and then from the defaults.
func (m *ACLAuthMethod) Over(old *ACLAuthMethod) *ACLAuthMethod {
	m, old = deep.Copy(m), deep.Copy(cmp.Or(old, &ACLAuthMethod{}))
	m.Type, m.TokenLocality, m.MaxTokenTTL = cmp.Or(m.Type, old.Type), cmp.Or(m.TokenLocality, old.TokenLocality), cmp.Or(m.MaxTokenTTL, old.MaxTokenTTL)
	m.TokenNameFormat, m.Config = cmp.Or(m.TokenNameFormat, old.TokenNameFormat, defaultTokenNameFormat), cmp.Or(m.Config, old.Config)
	kept := old.secrets()
	for i, secret := range m.secrets() {
		if secret != nil && *secret == redactedSecret && kept[i] != nil {
			*secret = *kept[i]
		}
	}
	if m.Config != nil && m.Config.OIDCClientAssertion != nil {
		m.Config.OIDCClientAssertion.setDefaults(m.Config)
	}
	return m
}

func (a *OIDCClientAssertion) setDefaults(c *ACLAuthMethodConfig) {
	a.ClientSecret = c.OIDCClientSecret
	if len(a.Audience) == 0 {
		a.Audience = []string{c.OIDCDiscoveryURL}
	}
	if a.KeySource == assertWithSecret {
		a.KeyAlgorithm = cmp.Or(a.KeyAlgorithm, "HS256")
	}
	a.KeyAlgorithm = cmp.Or(a.KeyAlgorithm, "RS256")
	if k := a.PrivateKey; k != nil && k.KeyID != "" {
		k.KeyIDHeader = cmp.Or(k.KeyIDHeader, "kid")
	} else if k != nil {
		k.KeyIDHeader = cmp.Or(k.KeyIDHeader, "x5t#S256")
	}
}

// Validate returns the Problems of a method that Over has completed.
func (m *ACLAuthMethod) Validate(allowed TokenLifetimes) error {
	p := aclNameProblems(m.Name, "")
	p.addIf(m.TokenLocality != LocalTokens && m.TokenLocality != GlobalTokens, "invalid token locality '%s'", m.TokenLocality)
	p.addIf(m.Type != JWTAuth && m.Type != OIDCAuth, "invalid token type '%s'", m.Type)
	for _, problem := range m.configProblems() {
		p.add("invalid config: %s", problem)
	}
	p.addIf(m.MaxTokenTTL <= 0 || m.MaxTokenTTL < allowed.Min || m.MaxTokenTTL > allowed.Max,
		"invalid MaxTokenTTL value '%s' (should be between %s and %s)", m.MaxTokenTTL, allowed.Min, allowed.Max)
	return p.Err()
}

func (m *ACLAuthMethod) configProblems() (p Problems) {
	switch c := m.Config; {
	case c == nil:
		p.add("missing auth method Config")
	case m.Type == JWTAuth:
		p.addIf(len(c.JWTValidationPubKeys) == 0 && c.JWKSURL == "" && c.OIDCDiscoveryURL == "", "one of JWTValidationPubKeys, JWKSURL and OIDCDiscoveryURL must be set")
	case m.Type == OIDCAuth:
		p.addIf(c.OIDCDiscoveryURL == "", "missing OIDCDiscoveryURL")
		p.addIf(c.OIDCClientID == "", "missing OIDCClientID")
		if c.OIDCClientAssertion != nil {
			p.include(c.OIDCClientAssertion.problems())
		}
	}
	return p
}

func (a *OIDCClientAssertion) problems() (p Problems) {
	p.addIf(!slices.Contains([]AssertionKeySource{assertWithRootKey, assertWithPrivateKey, assertWithSecret}, a.KeySource), "invalid KeySource %q", a.KeySource)
	p.addIf(a.KeySource == assertWithSecret && a.ClientSecret == "", "the KeySource client_secret needs OIDCClientSecret")
	if a.KeySource != assertWithPrivateKey {
		return p
	}
	k := cmp.Or(a.PrivateKey, &OIDCClientAssertionKey{})
	names := slices.DeleteFunc([]string{k.KeyID, k.PemCert, k.PemCertFile}, func(name string) bool { return name == "" })
	p.addIf((k.PemKey == "") == (k.PemKeyFile == ""), "PrivateKey needs exactly one of PemKey and PemKeyFile")
	p.addIf(len(names) != 1, "PrivateKey needs exactly one of KeyID, PemCert and PemCertFile")
	for _, path := range []string{k.PemKeyFile, k.PemCertFile} {
		p.addIf(path != "" && !filepath.IsAbs(path), "PrivateKey's file %q must be an absolute path", path)
	}
	return p
}
