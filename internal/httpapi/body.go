package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/op"
)

const byteOrderMark = "\ufeff"

// body decodes the request's JSON, in which no list or map holds a nil pointer.
// After a fault it returns an empty value.
func body[T any](r *request) *T {
	data := r.readBody()
	r.require(len(data) > 0, "Request body is empty")
	return decode[T](r, data)
}

// optionalBody is body, where no body stands for an empty value.
func optionalBody[T any](r *request) *T { return decode[T](r, r.readBody()) }

// readBody returns the request's text, without a byte order mark or the space around it.
func (r *request) readBody() []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(r.rawBody(), []byte(byteOrderMark)))
}

func (r *request) rawBody() []byte {
	if r.in.ContentLength > op.MaxRequestSize {
		r.refuseSize()
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(r.in.Body, op.MaxRequestSize+1))
	switch {
	case len(data) > op.MaxRequestSize:
		r.refuseSize()
	case err != nil:
		r.refuse(op.BadRequest("Failed to read the request body: %v", err))
	}
	return data
}

// maxDiscarded bounds what is read, and not kept, of a body that is too large.
const maxDiscarded = 8 * op.MaxRequestSize

// refuseSize first lets the client finish. Many read no answer until they have
// sent everything, and would see only a broken connection.
func (r *request) refuseSize() {
	if r.in.ContentLength <= maxDiscarded && r.in.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.in.Body, maxDiscarded) // the answer is the same either way
	}
	r.refuse(op.Errorf(http.StatusRequestEntityTooLarge, "Request body is larger than the limit of %d MiB", op.MaxRequestSize>>20))
}

// maxObjects bounds the memory that a body takes before its caller is known: two bytes of JSON can become a whole task group.
const maxObjects = 100_000

func countObjects(data []byte) (count int) {
	for i, quoted := 0, false; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == '{' && !quoted:
			count++
		}
	}
	return count
}

func decode[T any](r *request, data []byte) *T {
	value := new(T)
	if r.fault != nil || len(data) == 0 {
		return value
	}
	if countObjects(data) > maxObjects {
		r.refuse(op.Errorf(http.StatusRequestEntityTooLarge, "Request body holds more than the limit of %d JSON objects", maxObjects))
		return value
	}
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(value); err != nil {
		r.refuse(op.BadRequest("%v", err))
		return new(T)
	}
	if path, found := deep.FindNil(value); found {
		r.refuse(op.BadRequest("%s must not be null", strings.TrimPrefix(path, ".")))
		return new(T)
	}
	return value
}
