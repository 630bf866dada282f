// Package quote makes users' text safe to show on a terminal, and to paste into a shell.
package quote

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// obeyed reports whether a terminal would act on a character, rather than show it.
func obeyed(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Controls writes control characters as escapes, but for those in keep. Invalid UTF-8 becomes U+FFFD.
func Controls(text, keep string) string {
	var b strings.Builder
	for _, r := range text {
		if obeyed(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Word returns an argument in a form that a shell reads back unchanged.
func Word(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./:,@+"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// printableWord is Word without control characters. It leaves no quote within
// its own, so a shell that lacks $'…' misreads the word and runs none of it.
func printableWord(word string) string {
	if !strings.ContainsFunc(word, obeyed) {
		return Word(word)
	}
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}

// Command is a command line to suggest to a user.
type Command struct{ words []string }

// Nomad starts a command of the CLI. Its name may end in options, and must hold no text of a user's.
func Nomad(name string) Command { return Command{strings.Fields("nomad " + name)} }

// Option adds -name=value.
func (c Command) Option(name, value string) Command {
	return Command{append(slices.Clip(c.words), "-"+name+"="+value)}
}

// In adds the namespace, unless it is the default one.
func (c Command) In(namespace string) Command {
	if namespace == "default" {
		return c
	}
	return c.Option("namespace", namespace)
}

// Pinned adds the namespace even if it is the default one, so that NOMAD_NAMESPACE cannot redirect the command.
func (c Command) Pinned(namespace string) Command { return c.Option("namespace", namespace) }

// Unpinned takes the default namespace out of a line, for a shell in which that goes without saying.
func Unpinned(line string) string {
	words := strings.Split(line, " ")
	for i, word := range words {
		if word == "--" || strings.Contains(word, "'") { // a user's text may follow
			break
		}
		if word == "-namespace=default" {
			return strings.Join(slices.Delete(words, i, i+1), " ")
		}
	}
	return line
}

// Line adds the arguments, and returns the whole as one line.
func (c Command) Line(args ...string) string {
	words := slices.Clone(c.words)
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = append(words, "--")
	}
	words = append(words, args...)
	for i, word := range words {
		words[i] = printableWord(word)
	}
	return strings.Join(words, " ")
}
