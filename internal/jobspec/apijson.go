package jobspec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/nomad/api"
)

// ParseAPIJSON reads a job in the form of the HTTP API, bare or inside
// {"Job": …}. Unknown fields are accepted. Its error is an [*Error].
func ParseAPIJSON(f File) (*Result, error) {
	doc := &apiDocument{name: f.Name}
	var ok bool
	if doc.text, ok = doc.readText(f); !ok || !doc.checkJSON(f.Name, doc.text) {
		return nil, doc.err()
	}
	var top apiForms
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(doc.text, new(json.RawMessage))); ok {
		doc.fail(doc.at(syntax.Offset-1), "Invalid JSON", "%s.", syntax)
		return nil, doc.err()
	}
	doc.tokens = json.NewDecoder(bytes.NewReader(doc.text))
	doc.inspect(reflect.TypeOf(top), "the job", true)
	if doc.failed {
		return nil, doc.err()
	}
	if err := decodeJSON(doc.text, &top); err != nil {
		doc.fail(startOf(f.Name), "Invalid JSON", "%s.", err)
		return nil, doc.err()
	}
	job := top.Wrapped
	if job == nil {
		job = &top.Job
	}
	if job.ID == nil && job.Name == nil && job.TaskGroups == nil {
		doc.fail(startOf(f.Name), "Missing job", "There is no ID, Name or TaskGroups. For HCL's JSON syntax, leave out -json.")
		return nil, doc.err()
	}
	return &Result{
		Job:        job,
		Submission: &api.JobSubmission{Source: string(doc.text), Format: "json"},
		Warnings:   doc.warnings(),
	}, nil
}

// apiForms takes a job with or without its wrapper.
type apiForms struct {
	api.Job
	Wrapped *api.Job `json:"Job"`
}

// apiDocument walks well-formed JSON beside the Go type that is to hold it.
// It finds what encoding/json would let through or could not locate.
type apiDocument struct {
	report
	name   string
	text   []byte
	tokens *json.Decoder
}

func (doc *apiDocument) at(offset int64) hcl.Range { return rangeAt(doc.name, doc.text, int(offset)) }

// next gives the text from the start of the next value.
func (doc *apiDocument) next() (rest []byte, offset int64) {
	rest = bytes.TrimLeft(doc.text[doc.tokens.InputOffset():], " \t\r\n,:")
	return rest, int64(len(doc.text) - len(rest))
}

// inspect consumes one value, and reports whether it is other than zero.
// The text is well formed, so the decoder's errors need no handling.
func (doc *apiDocument) inspect(t reflect.Type, name string, nullable bool) (set bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	rest, offset := doc.next()
	isObject := rest[0] == '{' && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map)
	if isObject || rest[0] == '[' && t.Kind() == reflect.Slice {
		_, _ = doc.tokens.Token()
		for doc.tokens.More() {
			set = true
			if t.Kind() == reflect.Struct {
				doc.inspectField(t)
				continue
			}
			if isObject {
				_, _ = doc.tokens.Token()
			}
			element := t.Elem().Kind()
			doc.inspect(t.Elem(), name, element == reflect.Interface || isObject && element != reflect.Pointer)
		}
		_, _ = doc.tokens.Token()
		return set
	}

	value := reflect.New(t)
	switch err := doc.tokens.Decode(value.Interface()); {
	case len(doc.diags) > maxMessages && doc.failed: // locating each costs a pass over the text
	case err != nil:
		doc.fail(doc.at(offset), "Unsuitable value type", "Unsuitable value for %s: %s is required.", name, describeJSON(t))
	case !nullable && rest[0] == 'n':
		doc.fail(doc.at(offset), "Null element", "%s may not hold null.", name)
	}
	return !value.Elem().IsZero()
}

func (doc *apiDocument) inspectField(owner reflect.Type) {
	_, offset := doc.next()
	token, _ := doc.tokens.Token()
	key, _ := token.(string)
	for _, sf := range reflect.VisibleFields(owner) {
		name, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		name = cmp.Or(name, sf.Name)
		if sf.Anonymous || !strings.EqualFold(name, key) {
			continue
		}
		hclKey, _, _ := strings.Cut(sf.Tag.Get("hcl"), ",")
		f := field{owner: owner, key: hclKey}
		if set := doc.inspect(sf.Type, name, true); set && retiredAdvice(f) != "" && len(doc.diags) <= maxMessages {
			doc.warnIfRetired(f, doc.at(offset))
		}
		return
	}
	_ = doc.tokens.Decode(new(json.RawMessage))
}

func describeJSON(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "a base64 string"
		}
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Interface:
		return "a smaller number"
	default:
		return "a whole number that fits " + t.String()
	}
}

// decodeJSON is json.Unmarshal, except that a whole number in a free-form
// block becomes an int, as it does in HCL, and so keeps all its digits.
func decodeJSON(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(target); err != nil {
		return err
	}
	restoreNumbers(reflect.ValueOf(target))
	return nil
}

// restoreNumbers replaces each json.Number within v, and returns v or its replacement.
func restoreNumbers(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if number, ok := v.Interface().(json.Number); ok {
			if whole, err := number.Int64(); err == nil {
				return reflect.ValueOf(int(whole))
			}
			fraction, _ := number.Float64() // its range was checked when it was first read
			return reflect.ValueOf(fraction)
		}
		restoreNumbers(v.Elem())
	case reflect.Struct:
		for sf, value := range v.Fields() {
			if sf.IsExported() {
				restoreNumbers(value)
			}
		}
	case reflect.Slice:
		for _, element := range v.Seq2() {
			element.Set(restoreNumbers(element))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			v.SetMapIndex(key, restoreNumbers(element))
		}
	default:
	}
	return v
}
