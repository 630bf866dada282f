package model

import (
	"errors"
	"fmt"
	"strings"
)

// Problems is all that is wrong with an object. Each entry is about the object
// itself, or about one of its parts, whose own problems it lists.
type Problems []string

// Error lists the problems under a line such as "2 errors occurred:".
func (p Problems) Error() string {
	return plural(len(p), "error") + " occurred:\n\t* " + strings.Join(p, "\n\t* ") + "\n\n"
}

// ProblemsOf returns the entries of an error from Validate, the text of any
// other error as one entry, and nil for nil.
func ProblemsOf(err error) Problems {
	if err == nil {
		return nil
	}
	if problems, ok := errors.AsType[Problems](err); ok {
		return problems
	}
	return Problems{err.Error()}
}

// Err returns the problems as an error, which is nil if there are none.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// FormatWarnings returns the Warnings text of a reply, which is empty if there are none.
func FormatWarnings(warnings []string) string {
	if len(warnings) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString(plural(len(warnings), "warning") + ":\n")
	for _, warning := range warnings {
		text.WriteString("\n* " + strings.TrimSpace(warning))
	}
	return text.String()
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (p *Problems) add(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

func (p *Problems) addIf(wrong bool, format string, args ...any) {
	if wrong {
		p.add(format, args...)
	}
}

// include adds problems as they are.
func (p *Problems) include(more Problems) { *p = append(*p, more...) }

// nest adds a part's problems, if it has any, as one entry under a heading.
func (p *Problems) nest(part Problems, heading string, args ...any) {
	if len(part) > 0 {
		p.add("%s: %s", fmt.Sprintf(heading, args...), part.Error())
	}
}
