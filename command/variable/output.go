package variable

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// format is a value of -in or -out.
type format string

const (
	asHCL      format = "hcl"
	asJSON     format = "json"
	asNothing  format = "none"
	asTable    format = "table"
	asTemplate format = "go-template"
	asTerse    format = "terse"
)

// declare adds a flag that takes one of the formats.
func (chosen *format) declare(f *cmd.Flags, name, usage string, allowed ...format) {
	choice := strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", ")
	f.Func(name, fmt.Sprintf(usage, choice), func(text string) error {
		if *chosen = format(strings.ToLower(strings.TrimSpace(text))); !slices.Contains(allowed, *chosen) {
			return fmt.Errorf("valid values are %s", choice)
		}
		return nil
	})
}

// output holds -out and -template.
type output struct {
	format     format
	template   string
	onTerminal format
}

func (o *output) declare(f *cmd.Flags, onTerminal format, others ...format) {
	o.onTerminal = onTerminal
	usage := "Print in this `format`: %s. Default: " + string(onTerminal) + " on a terminal, and json elsewhere."
	o.format.declare(f, "out", usage, append(others, asJSON, asTable, asTemplate)...)
	f.StringVar(&o.template, "template", "", "The Go `template` for -out=go-template.")
	f.UI()
}

// settle fills in the default format. Call it before anything is changed.
func (o *output) settle(env *cmd.Env) error {
	if o.format == "" {
		o.format = asJSON
		if _, _, terminal := env.Terminal(); terminal {
			o.format = o.onTerminal
		}
	}
	switch {
	case o.format == asTemplate && o.template == "":
		return cmd.UsageError("A template must be supplied using '-template' when using go-template formatting")
	case o.format != asTemplate && o.template != "":
		return cmd.UsageError("The '-template' flag is only valid when using 'go-template' formatting")
	}
	return nil
}

func (o *output) print(env *cmd.Env, v *api.Variable) error {
	env.Offer(cmd.VariablePage(v))
	switch o.format {
	case asJSON:
		return env.Document(v.AsPrettyJSON() + "\n")
	case asHCL:
		return env.Document(hclText(v))
	case asTemplate:
		return env.Data(cmd.Format{Template: o.template}, v)
	case asTable:
		printTable(env, v)
	case asNothing, asTerse:
	}
	return nil
}

func printTable(env *cmd.Env, v *api.Variable) {
	var about, items cmd.Pairs
	about.Add("Namespace", v.Namespace)
	about.Add("Path", v.Path)
	about.Add("Create Time", unixTime(v.CreateTime))
	about.AddIf(v.ModifyTime != v.CreateTime, "Modify Time", unixTime(v.ModifyTime))
	about.Add("Check Index", v.ModifyIndex)
	env.Pairs(about)
	for _, name := range slices.Sorted(maps.Keys(v.Items)) {
		items.Add(name, v.Items[name])
	}
	env.Heading("Items")
	env.Pairs(items)
}

// hclText returns a specification that parseHCL reads back as the same variable.
func hclText(v *api.Variable) string {
	var text strings.Builder
	fmt.Fprintf(&text, "namespace    = %s\npath         = %s\n", hclString(v.Namespace), hclString(v.Path))
	fmt.Fprintf(&text, "create_index = %d\nmodify_index = %d # a write fails unless this is still current\n", v.CreateIndex, v.ModifyIndex)
	fmt.Fprintf(&text, "create_time  = %d\nmodify_time  = %d\n\nitems = {\n", v.CreateTime, v.ModifyTime)
	for _, name := range slices.Sorted(maps.Keys(v.Items)) {
		key := name
		if name == "" || name == "true" || name == "false" || strings.Trim(name, wordCharacters) != "" || name[0] <= '9' {
			key = hclString(name)
		}
		fmt.Fprintf(&text, "  %s = %s\n", key, hclString(v.Items[name]))
	}
	return text.String() + "}\n"
}

// hclString quotes text. After "${" HCL reads no escapes and wants a closing brace, so where that would do harm it is hidden.
func hclString(text string) string {
	quoted := strconv.Quote(text)
	if back, err := parseHCL([]byte("path = " + quoted)); err == nil && back.Path == text {
		return quoted
	}
	return strings.ReplaceAll(quoted, "${", `$\u007b`)
}
