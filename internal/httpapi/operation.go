package httpapi

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func get[Req op.Request, Reply any](pattern string, o op.Op[Req, Reply], build func(*request) Req, show view[Reply]) route {
	return on(http.MethodGet, pattern, o, build, show)
}

func put[Req op.Request, Reply any](pattern string, o op.Op[Req, Reply], build func(*request) Req, show view[Reply]) route {
	return on(http.MethodPut, pattern, o, build, show)
}

func del[Req op.Request, Reply any](pattern string, o op.Op[Req, Reply], build func(*request) Req, show view[Reply]) route {
	return on(http.MethodDelete, pattern, o, build, show)
}

// on declares a route that performs one operation. build fills in what is
// particular to the request; the options that all have are added afterwards.
func on[Req op.Request, Reply any](method, pattern string, o op.Op[Req, Reply], build func(*request) Req, show view[Reply]) route {
	return route{method, pattern, func(r *request) (any, error) {
		reply, err := call(r, o, build(r))
		if err != nil {
			return nil, err
		}
		return show(reply)
	}}
}

// call performs an operation with the request's options, unless the request has
// proved faulty, and sets the headers that follow from the reply.
func call[Req op.Request, Reply any](r *request, o op.Op[Req, Reply], req Req) (*Reply, error) {
	if err := r.addOptions(req); err != nil {
		return nil, err
	}
	reply, err := o.Call(r.in.Context(), r.Caller, req)
	if err != nil {
		return nil, err
	}
	setMetaHeaders(r.out.Header(), o.Answerer, reply)
	return reply, nil
}

// addOptions completes req, and returns the first fault found in the HTTP request.
// Of the options that a body may have put there, only a region and a namespace survive.
func (r *request) addOptions(req op.Request) error {
	head := req.Head()
	*head = op.Envelope{
		Region:    cmp.Or(head.Region, r.param("region"), r.Region),
		Namespace: cmp.Or(r.param("namespace"), head.Namespace, model.DefaultNamespace),
		AuthToken: r.token(),
	}
	switch req := req.(type) {
	case op.Query:
		*req.Options() = r.queryOptions(*head)
	case op.Write:
		req.Writing().IdempotencyToken = r.param("idempotency_token")
	}
	return r.fault
}

func (r *request) token() model.Credential { return op.TokenOf(r.in.Header) }

func (r *request) queryOptions(head op.Envelope) op.QueryOptions {
	parseInt32 := func(text string) (int64, error) { return strconv.ParseInt(text, 10, 32) }
	stale := option(r, "stale", strconv.ParseBool, "Expect `true` or `false` for `stale` query string parameter")
	return op.QueryOptions{
		Envelope:      head,
		MinQueryIndex: option(r, "index", parseUint64, "Invalid index"),
		MaxQueryTime:  option(r, "wait", time.ParseDuration, "Invalid wait time"),
		AllowStale:    stale || r.query.Has("stale") && r.param("stale") == "",
		Prefix:        r.param("prefix"),
		Filter:        r.param("filter"),
		PerPage:       int32(option(r, "per_page", parseInt32, "Expect a number for `per_page` query string parameter")),
		NextToken:     r.param("next_token"),
		Reverse:       r.looseFlag("reverse"),
	}
}

// unindexed is a route on which Nomad sends none of the headers of setMetaHeaders.
func unindexed(rt route) route {
	serve := rt.serve
	rt.serve = func(r *request) (any, error) {
		defer dropMetaHeaders(r.out.Header())
		return serve(r)
	}
	return rt
}

func dropMetaHeaders(h http.Header) {
	for _, name := range []string{"X-Nomad-Index", "X-Nomad-KnownLeader", "X-Nomad-LastContact"} {
		h.Del(name)
	}
}

// setMetaHeaders reports the Raft index of a reply. What a client answers has none.
func setMetaHeaders(h http.Header, by op.Answerer, reply any) {
	if by == op.Node {
		return
	}
	switch reply := reply.(type) {
	case op.Written:
		h.Set("X-Nomad-Index", strconv.FormatUint(reply.Written().Index, 10))
	case op.Queried:
		meta := reply.Queried()
		h.Set("X-Nomad-Index", strconv.FormatUint(meta.Index, 10))
		if by == op.Leader {
			return
		}
		h.Set("X-Nomad-KnownLeader", strconv.FormatBool(meta.KnownLeader))
		h.Set("X-Nomad-LastContact", strconv.FormatInt(meta.LastContact.Milliseconds(), 10))
		if meta.NextToken != "" {
			h.Set("X-Nomad-NextToken", meta.NextToken)
		}
	}
}
