package httpapi

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/internal/op"
)

// request is one HTTP exchange. Its readers return no errors, so that building
// an operation's request is one expression. They record the first fault
// instead, which is the answer in place of the operation.
type request struct {
	*Config
	in  *http.Request
	out http.ResponseWriter

	wildcards []wildcard
	query     url.Values
	fault     error
	streaming bool // the status has been sent
}

// optionsOnly builds a request that has nothing but the options of all.
func optionsOnly[Req any](*request) *Req { return new(Req) }

func (r *request) parseQuery() (err error) {
	if r.query, err = url.ParseQuery(r.in.URL.RawQuery); err != nil {
		return op.BadRequest("Invalid query string: %v", err)
	}
	return nil
}

// refuse records a fault.
func (r *request) refuse(err error) { r.fault = cmp.Or(r.fault, err) }

// require records a 400 with that message unless ok.
func (r *request) require(ok bool, message string) {
	if !ok {
		r.refuse(op.BadRequest("%s", message))
	}
}

// path returns what a wildcard of the route's pattern matched.
func (r *request) path(name string) string {
	return r.wildcards[slices.IndexFunc(r.wildcards, func(w wildcard) bool { return w.name == name })].value
}

// id returns what the wildcard {id} matched.
func (r *request) id() string { return r.path("id") }

// param returns a query parameter, or "".
func (r *request) param(name string) string { return r.query.Get(name) }

// flag returns a boolean parameter, false if it is absent.
func (r *request) flag(name string) bool { return typed(r, name, "bool", strconv.ParseBool) }

// flagOr returns a boolean parameter that has a default.
func (r *request) flagOr(name string, absent bool) bool {
	if r.param(name) == "" {
		return absent
	}
	return r.flag(name)
}

// strictFlag is for the boolean parameters of which Nomad refuses a malformed value with 400.
func (r *request) strictFlag(name string) bool {
	return option(r, name, strconv.ParseBool, "Failed to parse value of "+strconv.Quote(name)+" as a bool")
}

// looseFlag is for the boolean parameters of which Nomad reads a malformed value as false.
func (r *request) looseFlag(name string) bool {
	set, _ := strconv.ParseBool(r.param(name))
	return set
}

// typed returns a parameter, or zero if it is absent. A malformed one is a 500, as in Nomad.
func typed[T any](r *request, name, typeName string, parse func(string) (T, error)) (value T) {
	text := r.param(name)
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil {
		r.refuse(op.Errorf(http.StatusInternalServerError, "Failed to parse value of %q (%s) as a %s: %v", name, text, typeName, err))
	}
	return value
}

// option returns a parameter, or zero if it is absent. A malformed one is a 400 with that message.
func option[T any](r *request, name string, parse func(string) (T, error), message string) (value T) {
	text := r.param(name)
	if text == "" {
		return value
	}
	value, err := parse(text)
	r.require(err == nil, message)
	return value
}

func parseUint64(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }

// onNode addresses the client that node_id names, or else this agent's own.
func onNode(r *request) *op.OnNode {
	id := cmp.Or(r.param("node_id"), r.Agent.NodeID())
	r.require(id != "", "No local Node and node_id not provided")
	return &op.OnNode{NodeID: id}
}

// onAlloc addresses the client of the allocation {id}.
func onAlloc(r *request) *op.OnAlloc {
	r.require(r.id() != "", "must provide a valid alloc id")
	return &op.OnAlloc{AllocID: r.id()}
}
