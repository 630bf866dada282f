package httpapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shoenig/test"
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
			if c.refused {
				must.ErrorContains(t, err, "Access-Control-Allow-Origin in the agent's http_api_response_headers")
			}
		})
	}
}

// refuses reports whether an agent with ACLs refuses a request for its origin.
func refuses(t *testing.T, line string, headers map[string]string) bool {
	method, path, _ := strings.Cut(line, " ")
	in := httptest.NewRequestWithContext(t.Context(), method, "http://agent.test"+path, http.NoBody)
	for name, value := range headers {
		in.Header.Set(name, value)
	}
	return (&Config{ACLs: true}).checkOrigin(http.Header{}, in) != nil
}

func TestOverPlainHTTPOnlyProgramsActByGET(t *testing.T) {
	const (
		agent      = "User-Agent"
		language   = "Accept-Language"
		firefox    = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
		powerShell = "Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.20348; en-US) PowerShell/7.4.6"
	)
	for name, c := range map[string]struct {
		headers map[string]string
		refused bool
	}{
		"an image":            {map[string]string{agent: firefox, "Accept": "image/avif,image/webp,*/*", language: "en"}, true},
		"a link":              {map[string]string{agent: firefox, "Accept": "text/html,*/*;q=0.8"}, true},
		"a script":            {map[string]string{agent: firefox, "Accept": "*/*", language: "en"}, true},
		"a blanked language":  {map[string]string{agent: firefox, "Accept": "application/json", language: ""}, true},
		"a page with a token": {map[string]string{agent: firefox, language: "en", "X-Nomad-Token": "x"}, false},
		"curl":                {map[string]string{agent: "curl/8.14.1", "Accept": "*/*"}, false},
		"Go":                  {map[string]string{agent: "Go-http-client/1.1"}, false},
		"Python":              {map[string]string{agent: "python-requests/2.32.3", "Accept": "*/*"}, false},
		"Node.js":             {map[string]string{agent: "node", "Accept": "*/*", language: "*", "Sec-Fetch-Mode": "cors"}, false},
		"Java":                {map[string]string{agent: "Java/17", "Accept": "text/html, image/gif, image/jpeg, */*; q=.2"}, false},
		"PowerShell":          {map[string]string{agent: powerShell}, false},
		"PowerShell for JSON": {map[string]string{agent: powerShell, "Accept": "application/json"}, false},
	} {
		for _, line := range []string{"GET /v1/client/gc", "HEAD /v1/client/gc", "GET /v1/client/allocation/1/gc", "GET /v1/client/g%63"} {
			test.Eq(t, c.refused, refuses(t, line, c.headers), test.Sprint(name, ": ", line))
		}
		test.False(t, refuses(t, "GET /v1/jobs", c.headers), test.Sprint(name))
	}
}

func TestEveryRouteForAnyMethodIsKnownToAct(t *testing.T) {
	for _, rt := range routes() {
		test.Eq(t, rt.method == anyMethod, actsOnAnyMethod(rt.pattern), test.Sprint(rt.pattern))
	}
}

func TestOtherSitesMayPostWhatOnlyReads(t *testing.T) {
	for line, refused := range map[string]bool{
		"POST /v1/search":         false,
		"POST /v1/search/fuzzy":   false,
		"POST /v1/jobs/parse":     false,
		"POST /v1/jobs/statuses":  false,
		"PUT /v1/validate/job":    false,
		"POST /v1/job/a/b/plan":   false,
		"POST /v1/job/plan":       true,
		"POST /v1/job/a%2Fplan":   true,
		"DELETE /v1/job/a/plan":   true,
		"POST /v1/var/a/plan":     true,
		"POST /v1/job/a/evaluate": true,
	} {
		test.Eq(t, refused, refuses(t, line, map[string]string{"Origin": "http://other.test"}), test.Sprint(line))
	}
}
