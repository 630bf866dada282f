package login

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/mitchellh/pointerstructure"

	"github.com/drover-sched/drover/internal/model"
)

// Claims are all that a JWT says, as JSON has it.
type Claims map[string]any

// Identity holds the claims that a method maps, under their new names. Selectors and templates see nothing else.
type Identity struct {
	Value map[string]string   `bexpr:"value"` // without those that the JWT lacks
	List  map[string][]string `bexpr:"list"`
}

// Map applies a method's mappings.
func (c Claims) Map(config *model.ACLAuthMethodConfig) (Identity, error) {
	id := Identity{Value: map[string]string{}, List: map[string][]string{}}
	for claim, name := range config.ClaimMappings {
		if value := c.find(claim); value != nil {
			id.Value[name], _ = text(value)
		}
	}
	for claim, name := range config.ListClaimMappings {
		value := c.find(claim)
		items, isList := value.([]any)
		if !isList && value != nil {
			items = []any{value}
		}
		for _, item := range items {
			shown, plain := text(item)
			if !plain {
				return Identity{}, fmt.Errorf("the claim %q is mapped as a list, but has an item that is no string, number or boolean", claim)
			}
			id.List[name] = append(id.List[name], shown)
		}
	}
	return id, nil
}

// find returns a claim by its name, or by a JSON pointer, or nil.
func (c Claims) find(claim string) any {
	if !strings.HasPrefix(claim, "/") {
		return c[claim]
	}
	value, _ := pointerstructure.Get(map[string]any(c), claim) // a pointer that leads nowhere is a claim that is missing
	return value
}

// text gives a value as a string, which for one that is not plain is its JSON.
func text(value any) (_ string, plain bool) {
	switch value.(type) {
	case string, bool, json.Number:
		return fmt.Sprint(value), true
	}
	encoded, _ := json.Marshal(value) // it came from JSON
	return string(encoded), false
}

// variables returns "value.<name>" for each of a method's mappings. It is empty if the JWT lacks the claim.
func (id Identity) variables(config *model.ACLAuthMethodConfig, convert func(string) string) map[string]string {
	variables := map[string]string{}
	for _, name := range config.ClaimMappings {
		variables["value."+name] = convert(id.Value[name])
	}
	return variables
}

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[^}]*\}?`) })

// expand replaces each ${variable}, and reads $${ as ${. What it puts in is not expanded again.
func expand(template string, variables map[string]string) (_ string, err error) {
	expanded := reference().ReplaceAllStringFunc(template, func(found string) string {
		if strings.HasPrefix(found, "$$") {
			return found[1:]
		}
		name, closed := strings.CutSuffix(found[len("${"):], "}")
		value, known := variables[strings.TrimSpace(name)]
		if !closed {
			err = fmt.Errorf("%q lacks a closing brace", template)
		} else if !known {
			err = fmt.Errorf("%q has the unknown variable %q", template, name)
		}
		return value
	})
	return expanded, err
}
