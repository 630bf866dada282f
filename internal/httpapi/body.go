package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"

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
	if path, found := findNull(reflect.ValueOf(value)); found {
		r.refuse(op.BadRequest("The element at %s may not be null", path))
		return new(T)
	}
	return value
}

// findNull returns the path to a nil pointer in a list or a map within v.
// Free-form values may be null, and are not searched.
func findNull(v reflect.Value) (path string, found bool) {
	switch v.Kind() {
	case reflect.Pointer:
		return findNull(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if rest, found := findNull(v.Field(i)); found {
				return "." + v.Type().Field(i).Name + rest, true
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			break
		}
		for key, element := range v.Seq2() {
			if rest, found := findNull(element); found || element.Kind() == reflect.Pointer && element.IsNil() {
				return fmt.Sprintf("[%#v]%s", key, rest), true
			}
		}
	default:
	}
	return "", false
}
