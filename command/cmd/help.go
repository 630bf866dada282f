package cmd

import (
	"flag"
	"maps"
	"slices"
	"strings"
)

const helpWidth = 80

func (t Tree) help(p *Printer, c Command) {
	switch {
	case c.Name == "":
		p.Printf("Usage: nomad [-version] [-help] [-autocomplete-(un)install] <command> [args]")
		others := t.children("")
		maps.DeleteFunc(others, func(name, _ string) bool { return slices.Contains(t.Common, name) })
		common := map[string]string{}
		for _, name := range t.Common {
			if c, ok := t.Lookup(name); ok {
				common[name] = c.Synopsis
			}
		}
		listCommands(p, "Common commands", common)
		listCommands(p, "Other commands", others)
		return
	case c.Setup == nil:
		p.Printf("Usage: nomad %s <subcommand> [options] [args]", c.Name)
	default:
		p.Printf("%s", strings.TrimSpace("Usage: nomad "+c.Name+" [options] "+c.Usage))
	}
	if len(c.Aliases) > 0 {
		p.Printf("Alias: nomad %s", strings.Join(c.Aliases, ", nomad "))
	}
	p.Printf("\n%s", reflow(c.Synopsis+".\n\n"+c.Help, "  "))
	if c.Setup != nil {
		flags, _ := c.declare()
		listFlags(p, "Options", flags, false)
		listFlags(p, "General Options", flags, true)
	}
	listCommands(p, "Subcommands", t.children(c.Name))
}

// children maps the last word of each command directly below parent to its synopsis.
// It leaves out the aliases that have a hyphen, which are old spellings.
func (t Tree) children(parent string) map[string]string {
	children := map[string]string{}
	for _, c := range t.Commands {
		for _, path := range append([]string{c.Name}, c.Aliases...) {
			name, ok := strings.CutPrefix(path, strings.TrimPrefix(parent+" ", " "))
			if ok && !strings.Contains(name, " ") && (path == c.Name || !strings.Contains(path, "-")) {
				children[name] = c.Synopsis
			}
		}
	}
	return children
}

func listCommands(p *Printer, title string, synopses map[string]string) {
	if len(synopses) == 0 {
		return
	}
	var table Table
	for _, name := range slices.Sorted(maps.Keys(synopses)) {
		table.Add("    "+name+"  ", synopses[name])
	}
	p.Printf("\n%s:", title)
	p.Table(table)
}

func listFlags(p *Printer, title string, flags *Flags, general bool) {
	var entries []string
	flags.VisitAll(func(f *flag.Flag) {
		if flags.general[f.Name] != general {
			return
		}
		value, usage := flag.UnquoteUsage(f)
		if value != "" {
			value = "=<" + value + ">"
		}
		if !slices.Contains([]string{"", "0", "0s", "-1", "false"}, f.DefValue) {
			usage += " Default: " + f.DefValue + "."
		}
		entries = append(entries, "  -"+f.Name+value+"\n"+reflow(usage, "    "))
	})
	if len(entries) > 0 {
		p.Printf("\n%s:\n\n%s", title, strings.Join(entries, "\n\n"))
	}
}

// reflow indents text and wraps its paragraphs, except those that are themselves indented.
func reflow(text, indent string) string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		var lines []string
		if strings.HasPrefix(paragraph, " ") {
			lines = strings.Split(paragraph, "\n")
		} else {
			lines = wrap(paragraph, helpWidth-len(indent))
		}
		paragraphs = append(paragraphs, indent+strings.Join(lines, "\n"+indent))
	}
	return strings.Join(paragraphs, "\n\n")
}

func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
