package setup

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/shoenig/test/must"
)

// No Consul that the tests have knows the JWT method, so this only keeps what it is given.
func TestConsulPartsAreMadeOnceAndRemovedAlone(t *testing.T) {
	type object struct{ ID, Name, BindType, BindName string }
	kept := map[string][]object{"policies": {{ID: "theirs", Name: "theirs"}}}
	plural := map[string]string{"auth-method": "auth-methods", "binding-rule": "binding-rules", "policy": "policies", "role": "roles"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/acl/{kinds}", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(kept[r.PathValue("kinds")])
	})
	mux.HandleFunc("PUT /v1/acl/{kind}", func(w http.ResponseWriter, r *http.Request) {
		var made object
		_ = json.NewDecoder(r.Body).Decode(&made)
		kinds := plural[r.PathValue("kind")]
		made.ID = strconv.Itoa(len(kept[kinds]))
		kept[kinds] = append(kept[kinds], made)
		_ = json.NewEncoder(w).Encode(made)
	})
	mux.HandleFunc("DELETE /v1/acl/{kind}/{id}", func(_ http.ResponseWriter, r *http.Request) {
		kinds, id := plural[r.PathValue("kind")], r.PathValue("id")
		kept[kinds] = slices.DeleteFunc(kept[kinds], func(o object) bool { return o.ID == id || o.Name == id })
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	client, err := consul.NewClient(&consul.Config{Address: server.URL})
	must.NoError(t, err)
	method, err := (&consulSetup{jwksURL: server.URL}).authMethod()
	must.NoError(t, err)

	for _, round := range []struct {
		destroy bool
		outcome string
		left    int
	}{{false, "Created", 6}, {false, "Already there", 6}, {true, "Removed", 1}, {true, "Not there", 1}} {
		for _, part := range consulParts(client.ACL(), method) {
			outcome, err := part.settle(round.destroy)
			must.NoError(t, err)
			must.Eq(t, round.outcome, outcome)
		}
		must.Len(t, round.left, slices.Concat(slices.Collect(maps.Values(kept))...))
	}
}

func TestAJWKSURLNeedsAScheme(t *testing.T) {
	_, err := (&consulSetup{jwksURL: "localhost:4646"}).authMethod()
	must.ErrorContains(t, err, "-jwks-url")
}
