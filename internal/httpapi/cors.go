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
	if strings.HasPrefix(in.URL.Path, "/v1/client/") && strings.HasSuffix(in.URL.Path, "/gc") { // which acts whatever the method
		write := *in
		write.Method, in = http.MethodPut, &write
	}
	allowed := out.Get("Access-Control-Allow-Origin")
	if sameOrigin.Check(in) == nil || c.ACLs && op.TokenOf(in.Header) != "" || allowed == "*" || allowed != "" && allowed == in.Header.Get("Origin") {
		return nil
	}
	return op.Errorf(http.StatusForbidden, "A page of another origin may not change anything, unless it sends an ACL token, "+
		"or Access-Control-Allow-Origin in http_api_response_headers names it")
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
