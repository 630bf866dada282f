package httpapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/shoenig/test/must"
)

func TestOtherSitesCannotAct(t *testing.T) {
	const other = "http://other.test"
	type headers map[string]string
	for name, c := range map[string]struct {
		method, path string
		headers      headers
		acls         bool
		allowed      string
		refused      bool
	}{
		"a program":                    {method: "PUT", path: "/v1/jobs"},
		"the UI":                       {method: "PUT", path: "/v1/jobs", headers: headers{"Origin": "http://agent.test"}},
		"the UI behind a proxy":        {method: "PUT", path: "/v1/jobs", headers: headers{"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-origin"}},
		"a link":                       {method: "GET", path: "/ui/jobs", headers: headers{"Sec-Fetch-Site": "cross-site"}},
		"a form":                       {method: "POST", path: "/v1/jobs", headers: headers{"Origin": other}, refused: true},
		"a sandboxed frame":            {method: "POST", path: "/v1/jobs", headers: headers{"Origin": "null"}, refused: true},
		"another port":                 {method: "POST", path: "/v1/jobs", headers: headers{"Sec-Fetch-Site": "same-site"}, acls: true, refused: true},
		"an image":                     {method: "GET", path: "/v1/client/gc", headers: headers{"Sec-Fetch-Site": "cross-site"}, refused: true},
		"a token that nothing checks":  {method: "PUT", path: "/v1/var/a", headers: headers{"Origin": other, "X-Nomad-Token": "x"}, refused: true},
		"a token":                      {method: "PUT", path: "/v1/var/a", headers: headers{"Origin": other, "X-Nomad-Token": "x"}, acls: true},
		"a proxy's password":           {method: "POST", path: "/v1/jobs", headers: headers{"Origin": other, "Authorization": "Basic eDp4"}, acls: true, refused: true},
		"the operator's leave":         {method: "POST", path: "/v1/jobs", headers: headers{"Origin": other}, allowed: other},
		"the operator's leave for all": {method: "POST", path: "/v1/jobs", headers: headers{"Origin": other}, allowed: "*"},
		"leave for somebody else":      {method: "POST", path: "/v1/jobs", headers: headers{"Origin": other}, allowed: "http://ui.test", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			in := httptest.NewRequestWithContext(t.Context(), c.method, "http://agent.test"+c.path, http.NoBody)
			for name, value := range c.headers {
				in.Header.Set(name, value)
			}
			err := (&Config{ACLs: c.acls}).checkOrigin(http.Header{"Access-Control-Allow-Origin": {c.allowed}}, in)
			must.Eq(t, c.refused, err != nil)
		})
	}
}
