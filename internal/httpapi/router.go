package httpapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/op"
)

// anyMethod, as a route's method, takes those that no other route of its pattern has.
const anyMethod = ""

// endpoint answers a request with a value to send as JSON, or with nil if it
// has no body to send or has sent its own.
type endpoint func(*request) (any, error)

// route gives a method and a path to an endpoint. PUT stands for POST too.
//
// In a pattern, {name} matches one segment of the path. {name...} matches one
// or more, and may appear once, anywhere. Where several patterns match, the
// first segment in which they differ decides, and the more exact one wins.
type route struct {
	method  string
	pattern string
	serve   endpoint
}

// router holds a resource for each pattern, the most exact first.
type router []*resource

type resource struct {
	pattern []segment
	methods map[string]endpoint
}

type segment struct {
	kind segmentKind
	text string // or the wildcard's name
}

type wildcard struct{ name, value string }

type segmentKind uint8

const (
	literal segmentKind = iota
	oneSegment
	manySegments
)

func newRouter(routes []route) router {
	var all router
	byPattern := map[string]*resource{}
	for _, rt := range routes {
		res, ok := byPattern[rt.pattern]
		if !ok {
			res = &resource{pattern: parsePattern(rt.pattern), methods: map[string]endpoint{}}
			byPattern[rt.pattern] = res
			all = append(all, res)
		}
		if res.methods[rt.method] != nil {
			panic("httpapi: " + rt.method + " " + rt.pattern + " is declared twice")
		}
		res.methods[rt.method] = rt.serve
	}
	slices.SortStableFunc(all, byExactness)
	return all
}

func parsePattern(pattern string) []segment {
	var segments []segment
	for text := range strings.SplitSeq(pattern, "/") {
		kind := literal
		switch {
		case strings.HasSuffix(text, "...}"):
			kind, text = manySegments, strings.Trim(text, "{.}")
		case strings.HasSuffix(text, "}"):
			kind, text = oneSegment, strings.Trim(text, "{}")
		}
		segments = append(segments, segment{kind, text})
	}
	return segments
}

func byExactness(a, b *resource) int {
	for i := range min(len(a.pattern), len(b.pattern)) {
		if x, y := a.pattern[i].kind, b.pattern[i].kind; x != y {
			return int(x) - int(y)
		}
	}
	return len(b.pattern) - len(a.pattern)
}

// find returns the request's endpoint, and records the values of its wildcards.
func (all router) find(r *request) (endpoint, error) {
	// Splitting before unescaping keeps an escaped slash within its ID.
	path := strings.Split(r.in.URL.EscapedPath(), "/")
	for i, escaped := range path {
		path[i], _ = url.PathUnescape(escaped) // EscapedPath gives only what is valid
	}
	method := r.in.Method
	if method == http.MethodPost {
		method = http.MethodPut
	}
	for _, res := range all {
		values, ok := res.match(path)
		if !ok {
			continue
		}
		r.wildcards = values
		for _, m := range []string{method, anyMethod} {
			if serve, ok := res.methods[m]; ok {
				return serve, nil
			}
		}
		return nil, op.Errorf(http.StatusMethodNotAllowed, "Invalid method")
	}
	return nil, &op.Error{Status: http.StatusNotFound}
}

func (res *resource) match(path []string) ([]wildcard, bool) {
	spare := len(path) - len(res.pattern)
	if spare < 0 {
		return nil, false
	}
	var values []wildcard
	for _, seg := range res.pattern {
		width := 1
		if seg.kind == manySegments {
			width += spare
		}
		if text := strings.Join(path[:width], "/"); seg.kind != literal {
			values = append(values, wildcard{seg.text, text})
		} else if text != seg.text {
			return nil, false
		}
		path = path[width:]
	}
	return values, len(path) == 0
}
