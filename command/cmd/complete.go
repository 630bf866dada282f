package cmd

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/quote"
)

// completionWait bounds how long a press of Tab waits for an agent.
const completionWait = 3 * time.Second

// Shell is the part of completion that knows about shells, files and clusters.
type Shell interface {
	// Suggest lists what could stand in a slot. It may ignore the prefix.
	Suggest(context.Context, Slot) []string
	// Install and Uninstall change the start-up files of the user's shells.
	Install(*Env) error
	Uninstall(*Env) error
}

// Slot is the argument or option's value that the user is typing.
type Slot struct {
	Command string
	Flag    string // the option's name, or "" for an argument
	Value   string // what help calls the value, such as "job"
	Prefix  string // what has been typed of it

	// The rest of the line.
	Args   []string
	Flags  *flag.FlagSet
	Client *api.Client // nil if the command has none
}

// complete prints, one a line, what could end the last word of a command line.
// point is the cursor's place in it, as a shell gives that in COMP_POINT.
func (t Tree) complete(ctx context.Context, line, point string, streams Streams) {
	if n, err := strconv.Atoi(point); err == nil && n >= 0 && n < len([]rune(line)) {
		line = string([]rune(line)[:n])
	}
	words, quoted := splitLine(line)
	if len(words) < 2 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, completionWait)
	defer cancel()
	candidates, prefix := t.candidates(ctx, words[1:len(words)-1], words[len(words)-1])
	slices.Sort(candidates)
	for _, candidate := range slices.Compact(candidates) {
		// The shell puts a candidate into the line as it is, and a job's ID is anyone's text.
		safe := backslashed(candidate)
		if strings.HasPrefix(candidate, prefix) && candidate == quote.Controls(candidate, "") && (!quoted || safe == candidate) {
			fmt.Fprintln(streams.Out, safe)
		}
	}
}

// candidates also returns the part of the last word that they stand for, since shells break -flag=value in two.
func (t Tree) candidates(ctx context.Context, words []string, last string) (_ []string, prefix string) {
	command, matched := t.longestMatch(words)
	if matched == 0 && strings.HasPrefix(last, "-") {
		return []string{"-help", "-version", "-" + installFlag, "-" + uninstallFlag}, last
	}
	var found []string
	if matched == len(words) {
		found = slices.Collect(maps.Keys(t.children(command.Name)))
	}
	if command.Setup == nil {
		return found, last
	}
	flags, _ := command.declare()
	slot := Slot{Command: command.Name, Prefix: last, Flags: flags.FlagSet}
	typed := words[matched:]
	if flags.Parse(typed) != nil {
		// The one mistake that more typing mends is an option that still lacks its value.
		slot.Flag = strings.TrimLeft(typed[len(typed)-1], "-")
		if flags.Parse(typed[:len(typed)-1]) != nil {
			return nil, last
		}
	} else if flags.NArg() == 0 && strings.HasPrefix(last, "-") {
		var hasValue bool
		if slot.Flag, slot.Prefix, hasValue = strings.Cut(strings.TrimLeft(last, "-"), "="); !hasValue {
			return flags.names(), last
		}
	}
	if slot.Args = flags.Args(); slot.Flag == "" {
		slot.Value = placeholder(command.Usage, len(slot.Args))
	} else if f := flags.Lookup(slot.Flag); f != nil {
		slot.Value, _ = flag.UnquoteUsage(f)
	}
	if command.API {
		slot.Client, _ = api.NewClient(flags.connection.config()) // there is nowhere to show an error
	}
	return append(found, t.Shell.Suggest(ctx, slot)...), slot.Prefix
}

// names lists the options that work.
func (f *Flags) names() (names []string) {
	f.VisitAll(func(declared *flag.Flag) {
		if !strings.HasPrefix(declared.Usage, NotSupported) {
			names = append(names, "-"+declared.Name)
		}
	})
	return names
}

// placeholder names the nth argument of a usage such as "<job> [<group>...]", or gives "".
func placeholder(usage string, n int) string {
	each := strings.Split(usage, "<")[1:]
	if n >= len(each) {
		if len(each) == 0 || !strings.Contains(each[len(each)-1], "...") {
			return ""
		}
		n = len(each) - 1
	}
	name, _, _ := strings.Cut(each[n], ">")
	return name
}

// splitLine reads a shell's words, of which the last may be empty, and says whether a quote is still open.
func splitLine(line string) (words []string, quoted bool) {
	var word strings.Builder
	var quote rune
	var begun, escaped bool
	for _, r := range line {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && (r == ' ' || r == '\t'):
			if begun {
				words = append(words, word.String())
			}
			word.Reset()
			begun = false
			continue
		default:
			word.WriteRune(r)
		}
		begun = true
	}
	return append(words, word.String()), quote != 0
}

func backslashed(word string) string {
	var out strings.Builder
	for _, r := range word {
		if strings.ContainsRune(" !\"#$&'()*:;<=>?@[\\]^`{|}~", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
