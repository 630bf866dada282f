package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"text/template"

	"github.com/Masterminds/sprig/v3"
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
	if _, _, terminal := e.Terminal(); terminal {
		out = []byte(harmless(string(out)))
	}
	_, err = e.Raw.Out.Write(out)
	return err
}

func (f Format) render(data any) ([]byte, error) {
	var out bytes.Buffer
	if f.Template == "" {
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "    ")
		err := encoder.Encode(data)
		return out.Bytes(), err
	}
	functions := template.FuncMap{}
	for name, function := range sprig.TxtFuncMap() {
		functions["sprig_"+name] = function
	}
	parsed, err := template.New("").Funcs(functions).Parse(f.Template)
	if err != nil {
		return nil, err
	}
	err = parsed.Execute(&out, data)
	return append(out.Bytes(), '\n'), err
}
