package login

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
)

type config = model.ACLAuthMethodConfig

var noon = time.Unix(10_000, 0)

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.NoError(t, err)
	return key
}

func publicPEM(t *testing.T, key crypto.Signer) string {
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	must.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func sign(t *testing.T, algorithm jose.SignatureAlgorithm, key any, claims string) model.Credential {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil)
	must.NoError(t, err)
	signed, err := signer.Sign([]byte(claims))
	must.NoError(t, err)
	token, err := signed.CompactSerialize()
	must.NoError(t, err)
	return model.Credential(token)
}

// check returns why a method refuses a JWT at noon, or "".
func check(t *testing.T, c config, token model.Credential) string {
	parsed, err := Parse(&c, token)
	if err != nil {
		return err.Error()
	}
	keys, err := new(Keys).Of(t.Context(), &model.ACLAuthMethod{Config: &c})
	if err == nil {
		_, err = parsed.Verify(keys, noon)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func expect(t *testing.T, want, got string, about any) {
	t.Helper()
	test.True(t, strings.Contains(got, want) && (want == "") == (got == ""), test.Sprintf("%v: want %q, got %q", about, want, got))
}

func TestBoundsAndTimes(t *testing.T) {
	key := newKey(t)
	for _, c := range []struct {
		config       config
		claims, want string
	}{
		{config{}, `{"iat":10000,"exp":99999,"aud":"any","iss":"any"}`, ""},
		{config{}, `{}`, "none of the claims"},
		{config{}, `null`, "none of the claims"},
		{config{}, `[]`, "malformed"},
		{config{}, `{"exp":"soon"}`, "malformed"},
		{config{}, `{"exp":1,"exp":10000}`, "malformed"},
		{config{}, `{"exp":1,"EXP":10000}`, "expired"},
		{config{}, `{"exp":9940}`, ""},
		{config{}, `{"exp":9939}`, "expired"},
		{config{}, `{"iat":9790}`, ""},
		{config{}, `{"iat":9789}`, "expired"},
		{config{}, `{"iat":1,"nbf":9790}`, ""},
		{config{}, `{"nbf":10060}`, ""},
		{config{}, `{"nbf":10061}`, "not valid yet"},
		{config{}, `{"exp":10211}`, "not valid yet"},
		{config{}, `{"nbf":10000,"iat":10061}`, "in the future"},
		{config{ExpirationLeeway: time.Hour}, `{"iat":7000}`, ""},
		{config{ExpirationLeeway: time.Hour}, `{"iat":7000,"exp":9000}`, "expired"},
		{config{NotBeforeLeeway: time.Hour}, `{"exp":13000}`, ""},
		{config{ClockSkewLeeway: time.Hour}, `{"exp":7000}`, ""},
		{config{ClockSkewLeeway: -1}, `{"exp":9999}`, "expired"},
		{config{BoundAudiences: []string{"a", "b"}}, `{"iat":10000,"aud":["c","b"]}`, ""},
		{config{BoundAudiences: []string{"a"}}, `{"iat":10000,"aud":"A"}`, "audience"},
		{config{BoundAudiences: []string{"a"}}, `{"iat":10000}`, "audience"},
		{config{BoundIssuer: []string{"a", "b"}}, `{"iat":10000,"iss":"b"}`, ""},
		{config{BoundIssuer: []string{"a"}}, `{"iat":10000,"iss":"b"}`, "issuer"},
		{config{BoundIssuer: []string{""}}, `{"iat":10000}`, "issuer"},
	} {
		c.config.JWTValidationPubKeys, c.config.SigningAlgs = []string{publicPEM(t, key)}, []string{"ES256"}
		expect(t, c.want, check(t, c.config, sign(t, jose.ES256, key, c.claims)), c.claims)
	}
}

const fresh = `{"iat":10000}`

func TestStaticKeysAndAlgorithms(t *testing.T) {
	ec := newKey(t)
	rs, err := rsa.GenerateKey(rand.Reader, 1024)
	must.NoError(t, err)
	_, ed, err := ed25519.GenerateKey(rand.Reader)
	must.NoError(t, err)
	all := []string{publicPEM(t, ec), publicPEM(t, rs), publicPEM(t, ed)}
	untidy := []string{"\ufeff" + strings.ReplaceAll(all[1], "\n", "\r\n  ")}
	for name, c := range map[string]struct {
		keys  []string
		algs  string
		token model.Credential
		want  string
	}{
		"default":      {all, "", sign(t, jose.RS256, rs, fresh), ""},
		"only RS256":   {all, "", sign(t, jose.RS512, rs, fresh), "algorithm"},
		"PSS":          {all, "ES256 PS256", sign(t, jose.PS256, rs, fresh), ""},
		"EdDSA":        {all, "EdDSA", sign(t, jose.EdDSA, ed, fresh), ""},
		"untidy PEM":   {untidy, "", sign(t, jose.RS256, rs, fresh), ""},
		"another key":  {all, "ES256", sign(t, jose.ES256, newKey(t), fresh), "signature"},
		"HMAC":         {all, "", sign(t, jose.HS256, []byte(all[1]), fresh), "algorithm"},
		"HMAC allowed": {all, "HS256", sign(t, jose.HS256, []byte(all[1]), fresh), "SigningAlgs"},
		"unsigned":     {all, "", "eyJhbGciOiJub25lIn0.e30.", "algorithm"},
		"no JWT":       {all, "", "x", "three parts"},
		"huge":         {all, "", model.Credential(strings.Repeat("x", maxJWT+1)), "64 KiB"},
		"bad key":      {[]string{"x"}, "", sign(t, jose.RS256, rs, fresh), "entry 0 of JWTValidationPubKeys"},
	} {
		expect(t, c.want, check(t, config{JWTValidationPubKeys: c.keys, SigningAlgs: strings.Fields(c.algs)}, c.token), name)
	}
}

func TestKeysOfAProvider(t *testing.T) {
	var current atomic.Pointer[ecdsa.PrivateKey]
	current.Store(newKey(t))
	provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/.well-known/openid-configuration", "/other/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"issuer":"https://%s","jwks_uri":"https://%[1]s/keys"}`, r.Host)
		case "/keys":
			key, _ := jose.JSONWebKey{Key: current.Load().Public(), KeyID: "k"}.MarshalJSON()
			fmt.Fprintf(w, `{"keys":[{"kty":"unheard-of"},%s]}`, key)
		case "/none":
			fmt.Fprint(w, `{"keys":[{"kty":"oct","k":"AAAA"}]}`)
		case "/huge":
			fmt.Fprint(w, strings.Repeat(" ", maxDocument+1))
		case "/page":
			fmt.Fprint(w, "hush")
		default:
			http.Error(w, "hush", http.StatusNotFound)
		}
	}))
	defer provider.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: provider.Certificate().Raw}))
	at := func(path string) config {
		return config{JWKSURL: provider.URL + path + "?hush", JWKSCACert: ca, SigningAlgs: []string{"ES256"}}
	}
	discovered := func(path string, ca ...string) config {
		return config{OIDCDiscoveryURL: provider.URL + path, DiscoveryCaPem: ca, SigningAlgs: []string{"ES256"}}
	}
	token := sign(t, jose.ES256, jose.JSONWebKey{Key: current.Load(), KeyID: "k"}, fresh)
	for i, c := range []struct {
		config config
		want   string
	}{
		{at("/keys"), ""}, {at("/none"), "no public key"}, {at("/huge"), "1 MiB"}, {at("/page"), "JSON"}, {at("/gone"), "404"},
		{discovered("", ca), ""}, {discovered("/", ca), ""}, {discovered("/other", ca), "issuer differs"},
		{discovered(""), "certificate"}, {discovered("", "x"), "not PEM"},
	} {
		got := check(t, c.config, token)
		expect(t, c.want, got, i)
		test.StrNotContains(t, got, "hush")
	}
	expect(t, "signature", check(t, at("/keys"), sign(t, jose.ES256, jose.JSONWebKey{Key: current.Load(), KeyID: "other"}, fresh)), "another ID")
	current.Store(newKey(t))
	expect(t, "signature", check(t, at("/keys"), token), "a withdrawn key")
}

// catalog has those rules, and every policy and role but "gone".
type catalog []*model.ACLBindingRule

func (c catalog) BindingRulesOf(string) iter.Seq[*model.ACLBindingRule] { return slices.Values(c) }

func (catalog) ACLPolicy(name string) (*model.ACLPolicy, bool) { return nil, name != "gone" }

func (catalog) ACLRoleNamed(name string) (*model.ACLRole, bool) {
	return &model.ACLRole{ID: "id-" + name}, name != "gone"
}

func TestGrant(t *testing.T) {
	method := &model.ACLAuthMethod{Name: "m", Type: model.JWTAuth, TokenNameFormat: "${auth_method_type}/${auth_method_name}/${ value.user }/$${x}", Config: &config{
		ClaimMappings:     map[string]string{"sub": "user", "/org/id": "org", "admin": "admin", "absent": "absent", "/sub/x": "nowhere", "odd": "odd", "alike": "alike"},
		ListClaimMappings: map[string]string{"groups": "groups", "sub": "users", "absent": "none"},
	}}
	claims := Claims{"sub": "Ann", "org": map[string]any{"id": json.Number("12345678901234567890")}, "admin": true, "groups": []any{"ops", "dev"}, "odd": "a b", "alike": "adm\u0130n"}
	id, err := claims.Map(method.Config)
	must.NoError(t, err)
	rule := func(selector string, kind model.BindType, name string) *model.ACLBindingRule {
		return &model.ACLBindingRule{Selector: selector, BindType: kind, BindName: name}
	}
	const policy, role, nothing = model.BindPolicy, model.BindRole, "no role or policy"
	for i, c := range []struct {
		rules catalog
		want  string
	}{
		{nil, nothing},
		{catalog{rule("", policy, "u-${value.user}"), rule("", policy, "u-ann"), rule("", role, "${value.org}")}, "client [u-ann] [id-12345678901234567890]"},
		{catalog{rule("ops in list.groups and Ann in list.users", role, "a"), rule("value.admin == true", role, "a")}, "client [] [id-a]"},
		{catalog{rule("list.none is empty", policy, "p${value.absent}${value.nowhere}")}, "client [p] []"},
		{catalog{rule("", policy, "${value.odd}"), rule(`value.user matches "^A"`, model.BindManagement, "")}, "management [] []"},
		{catalog{rule("value.user == ann", model.BindManagement, ""), rule("absent in value", role, "a"), rule("other.user != x", role, "a")}, nothing},
		{catalog{rule("", policy, "gone"), rule("", role, "gone")}, nothing},
		{catalog{rule("", policy, "${value.odd}")}, `"a b" is not a valid name`},
		{catalog{rule("", policy, "${value.alike}")}, "is not a valid name"},
		{catalog{rule("", policy, "${value.sub}")}, "unknown variable"},
		{catalog{rule("", policy, "${value.user")}, "closing brace"},
	} {
		token, err := Grant(c.rules, method, id)
		if err != nil {
			expect(t, c.want, err.Error(), i)
			continue
		}
		test.Eq(t, c.want, fmt.Sprintf("%s %v %v", token.Type, token.Policies, token.RoleIDs()))
		test.Eq(t, "JWT/m/Ann/${x}", token.Name)
	}
	_, err = Claims{"groups": []any{map[string]any{}}}.Map(method.Config)
	must.ErrorContains(t, err, `"groups"`)
}

func TestAClaimStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		claim := rapid.StringMatching(`(\$|\{|\}|\$\{v\}|\$1|a)*`).Draw(t, "claim")
		got, err := expand("<${v}>", map[string]string{"v": claim})
		must.NoError(t, err)
		must.Eq(t, "<"+claim+">", got)
	})
}
