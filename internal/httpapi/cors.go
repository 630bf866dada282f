package httpapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/op"
)

// sameOrigin passes what is not from a browser, too.
var sameOrigin http.CrossOriginProtection

// checkOrigin keeps a page of another site from acting with a browser's access: its place in the
// network, or its client certificate. Such a page must know a token, or have the operator's leave,
// which is among the headers that http_api_response_headers has set so far.
func (c *Config) checkOrigin(out http.Header, in *http.Request) error {
	allowed := out.Get("Access-Control-Allow-Origin")
	if !actsForAnotherSite(in) || c.ACLs && op.TokenOf(in.Header) != "" || allowed == "*" || allowed != "" && allowed == in.Header.Get("Origin") {
		return nil
	}
	return op.Errorf(http.StatusForbidden, "A page of another origin may not change anything, unless "+
		"Access-Control-Allow-Origin in the agent's http_api_response_headers names that origin or is *, or ACLs are on and the page sends a token")
}

// actsForAnotherSite reports whether a request changes something, and a browser may have sent it for a page of another origin.
func actsForAnotherSite(in *http.Request) bool {
	switch in.Method {
	case http.MethodPut, http.MethodPost:
		if onlyReads(in.URL.EscapedPath()) {
			return false
		}
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		if !actsOnAnyMethod(in.URL.Path) {
			return false
		}
		// Over plain HTTP, a browser does not say for whom it fetches an image or follows a link.
		if in.Header.Get("Sec-Fetch-Site") == "" && in.Header.Get("Origin") == "" {
			return isBrowser(in.Header)
		}
		write := *in
		write.Method, in = http.MethodPut, &write
	}
	return sameOrigin.Check(in) != nil
}

// onlyReads picks the routes that take PUT and POST only for the sake of a body.
// The path must be escaped, since job/a%2Fplan registers a job.
func onlyReads(escapedPath string) bool {
	if job, ok := strings.CutPrefix(escapedPath, "/v1/job/"); ok {
		return strings.HasSuffix(job, "/plan")
	}
	return slices.Contains([]string{"/v1/search", "/v1/search/fuzzy", "/v1/jobs/parse", "/v1/jobs/statuses", "/v1/validate/job"}, escapedPath)
}

func actsOnAnyMethod(path string) bool {
	return strings.HasPrefix(path, "/v1/client/") && strings.HasSuffix(path, "/gc")
}

// isBrowser needs two signs, since programs have each: PowerShell's name begins as a browser's does,
// Node.js sends Accept-Language, and Java accepts pages and images.
func isBrowser(h http.Header) bool {
	accept := h.Get("Accept")
	return strings.HasPrefix(h.Get("User-Agent"), "Mozilla/") &&
		(h.Values("Accept-Language") != nil || strings.Contains(accept, "text/html") || strings.Contains(accept, "image/"))
}

// crossOriginMethods returns what pages of other origins may do with a path.
// As in Nomad, they reach only variables and what a web UI asks clients directly.
func crossOriginMethods(path string) []string {
	if strings.HasPrefix(path, "/v1/var/") {
		return []string{http.MethodGet, http.MethodHead, http.MethodPut, http.MethodDelete}
	}
	if strings.HasPrefix(path, "/v1/client/fs/") || strings.HasPrefix(path, "/v1/client/allocation/") ||
		slices.Contains([]string{"/v1/client/stats", "/v1/client/metadata", "/v1/client/identity", "/v1/client/identity/renew", "/v1/vars"}, path) {
		return []string{http.MethodGet, http.MethodHead}
	}
	return nil
}

// allowOrigins sets the headers of CORS, and reports whether the request was a preflight, which needs no more.
// It approves the preflight of a write that checkOrigin will refuse, since only then can the page read why.
// A header that http_api_response_headers has set stays as it is.
func allowOrigins(out http.Header, in *http.Request) (preflight bool) {
	methods := crossOriginMethods(in.URL.Path)
	if methods == nil {
		return false
	}
	set := func(name, value string) {
		if value != "" && out.Get(name) == "" {
			out.Set(name, value)
		}
	}
	method, vary := in.Method, "Origin"
	if asked := in.Header.Get("Access-Control-Request-Method"); method == http.MethodOptions && asked != "" {
		method, vary, preflight = asked, "Origin, Access-Control-Request-Method, Access-Control-Request-Headers", true
	}
	out.Add("Vary", vary)
	if in.Header.Get("Origin") == "" || !slices.Contains(methods, method) {
		return preflight
	}
	set("Access-Control-Allow-Origin", "*")
	set("Access-Control-Allow-Credentials", "true")
	if preflight {
		set("Access-Control-Allow-Methods", method)
		set("Access-Control-Allow-Headers", strings.Join(in.Header.Values("Access-Control-Request-Headers"), ", "))
	}
	return preflight
}
