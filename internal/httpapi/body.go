package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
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
	tooLarge := op.Errorf(http.StatusRequestEntityTooLarge, "Request body is larger than the limit of %d MiB", op.MaxRequestSize>>20)
	if r.in.ContentLength > op.MaxRequestSize {
		r.refuse(tooLarge)
		return nil
	}
	data, err := io.ReadAll(http.MaxBytesReader(r.out, r.in.Body, op.MaxRequestSize))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		r.refuse(tooLarge)
	case err != nil:
		r.refuse(op.BadRequest("Failed to read the request body: %v", err))
	}
	return data
}

func decode[T any](r *request, data []byte) *T {
	value := new(T)
	if r.fault != nil || len(data) == 0 {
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
