package cmd

import (
	"bytes"
	"fmt"
	"io"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/hashicorp/go-msgpack/v2/codec"
)

// Format holds -json and -t, which ask for a command's data in place of its tables.
type Format struct {
	JSON     bool
	Template string
}

// Format declares -json and -t.
func (f *Flags) Format(format *Format) {
	f.BoolVar(&format.JSON, "json", false, "Print the data as JSON.")
	f.StringVar(&format.Template, "t", "", "Print the data through a Go `template`. Sprig's functions have the prefix sprig_.")
}

// Wanted reports whether either flag was given.
func (f Format) Wanted() bool { return f.JSON || f.Template != "" }

// Data prints a value for programs: through the template if there is one, and otherwise as JSON.
func (e *Env) Data(format Format, data any) error {
	if format.JSON && format.Template != "" {
		return UsageError("Both json and template formatting are not allowed")
	}
	out, err := format.render(data)
	if err != nil {
		return fmt.Errorf("Error formatting the data: %w", err)
	}
	return e.Document(string(out))
}

// Document prints text unchanged for a program or a file, and harmlessly for a terminal.
func (e *Env) Document(text string) error {
	if _, _, terminal := e.Terminal(); terminal {
		text = harmless(text)
	}
	_, err := io.WriteString(e.Raw.Out, text)
	return err
}

func (f Format) render(data any) ([]byte, error) {
	if f.Template == "" {
		return indentedJSON(data)
	}
	functions := template.FuncMap{}
	for name, function := range sprig.TxtFuncMap() {
		functions["sprig_"+name] = function
	}
	parsed, err := template.New("").Funcs(functions).Parse(f.Template)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, data)
	return append(out.Bytes(), '\n'), err
}

// indentedJSON encodes data as scripts expect it from Nomad, which encoding/json would not:
// fields are in alphabetical order, and an unset time is null.
func indentedJSON(data any) ([]byte, error) {
	handle := &codec.JsonHandle{Indent: 4, HTMLCharsAsIs: true}
	handle.Canonical = true
	var out bytes.Buffer
	err := codec.NewEncoder(&out, handle).Encode(data)
	return append(bytes.TrimSpace(out.Bytes()), '\n'), err
}
