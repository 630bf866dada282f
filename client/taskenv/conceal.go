package taskenv

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// minConcealed keeps a value such as "1" from garbling a message.
const minConcealed = 4

// Conceal returns err, which may be nil, with each secret and token in its text
// put back as a reference. An error about anything resolved must pass through
// here on its way to an event or a log.
func (e Env) Conceal(err error) error {
	if err == nil {
		return nil
	}
	return concealedError{cause: err, text: e.ConcealText(err.Error())}
}

// ConcealText is Conceal for a message.
func (e Env) ConcealText(text string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(e.secrets[b])-len(e.secrets[a]), cmp.Compare(a, b)) }
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(e.secrets), longestFirst) {
		value := e.secrets[name]
		if len(value) < minConcealed {
			break
		}
		quoted, inURL := strconv.Quote(value), url.URL{Path: value}
		for _, form := range []string{value, quoted[1 : len(quoted)-1], inURL.EscapedPath()} {
			pairs = append(pairs, form, "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

type concealedError struct {
	cause error
	text  string
}

func (e concealedError) Error() string { return e.text }
func (e concealedError) Unwrap() error { return e.cause }
