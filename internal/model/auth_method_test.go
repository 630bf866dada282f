package model

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestAnAuthMethodKeepsItsSecretsAndShowsNone(t *testing.T) {
	var sent, back ACLAuthMethod
	must.NoError(t, json.Unmarshal([]byte(`{"Name":"m","Type":"OIDC","TokenLocality":"local","MaxTokenTTL":"1h","Config":{
		"OIDCDiscoveryURL":"u","OIDCClientID":"i","OIDCClientSecret":"hush1","ClockSkewLeeway":-1,
		"OIDCClientAssertion":{"KeySource":"private_key","PrivateKey":{"PemKey":"hush2","KeyID":"k"}}}}`), &sent))
	stored := sent.Over(nil)
	must.NoError(t, stored.Validate(TokenLifetimes{Max: time.Hour}))
	must.ErrorContains(t, stored.Validate(TokenLifetimes{Max: time.Minute}), "MaxTokenTTL")

	shown, err := json.Marshal(stored)
	must.NoError(t, err)
	must.StrNotContains(t, fmt.Sprintf("%s %v %#v", shown, stored.Config, stored.Config), "hush")
	for _, secret := range stored.Redacted().secrets() {
		must.Eq(t, redactedSecret, *secret)
	}
	must.NoError(t, json.Unmarshal(shown, &back))
	must.Eq(t, stored, back.Over(stored))
	must.Eq(t, stored, (&ACLAuthMethod{Name: "m"}).Over(stored))
	must.Eq(t, "hush2", stored.Config.OIDCClientAssertion.PrivateKey.PemKey)
}
