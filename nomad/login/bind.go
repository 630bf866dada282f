package login

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/drover-sched/drover/internal/filter"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// ErrNoBindings refuses a valid JWT that no rule gives anything.
var ErrNoBindings = op.BadRequest("no role or policy bindings matched")

// Catalog is the part of the state that a login reads.
type Catalog interface {
	BindingRulesOf(method string) iter.Seq[*model.ACLBindingRule]
	ACLPolicy(name string) (*model.ACLPolicy, bool)
	ACLRoleNamed(name string) (*model.ACLRole, bool)
}

// CheckSelector says why a selector cannot be parsed.
func CheckSelector(selector string) error {
	_, err := filter.Parse(selector)
	return err
}

// matches takes a selector that cannot be evaluated for one that does not match.
func (id Identity) matches(selector string) bool {
	parsed, err := filter.Parse(selector)
	if err != nil {
		return false
	}
	matches, err := parsed.Matches(id)
	return err == nil && matches
}

// lowerASCII leaves other letters alone: Unicode lowers some of them to ASCII, and so into another's name.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, text)
}

// Grant returns the token that a method's rules give an identity, without its IDs and times.
// A rule for a policy or a role that does not exist gives nothing.
func Grant(catalog Catalog, method *model.ACLAuthMethod, id Identity) (token model.ACLToken, err error) {
	token = model.ACLToken{Type: model.ClientToken, Global: method.TokenLocality == model.GlobalTokens, ExpirationTTL: method.MaxTokenTTL}
	rules := slices.DeleteFunc(slices.Collect(catalog.BindingRulesOf(method.Name)), func(r *model.ACLBindingRule) bool { return !id.matches(r.Selector) })
	if slices.ContainsFunc(rules, func(r *model.ACLBindingRule) bool { return r.BindType == model.BindManagement }) {
		token.Type, rules = model.ManagementToken, nil
	}
	lowered := id.variables(method.Config, lowerASCII)
	for _, rule := range rules {
		name, err := expand(rule.BindName, lowered)
		if err == nil && !model.IsACLName(name) {
			err = fmt.Errorf("%q is not a valid name for a %s", name, rule.BindType)
		}
		if err != nil {
			return token, fmt.Errorf("the bind name of rule %s: %w", rule.ID, err)
		}
		if _, ok := catalog.ACLPolicy(name); ok && rule.BindType == model.BindPolicy && !slices.Contains(token.Policies, name) {
			token.Policies = append(token.Policies, name)
		}
		if role, ok := catalog.ACLRoleNamed(name); ok && rule.BindType == model.BindRole && !slices.Contains(token.RoleIDs(), role.ID) {
			token.Roles = append(token.Roles, &model.ACLTokenRoleLink{ID: role.ID, Name: role.Name})
		}
	}
	if token.Type == model.ClientToken && len(token.Policies)+len(token.Roles) == 0 {
		return token, ErrNoBindings
	}

	variables := id.variables(method.Config, strings.Clone)
	variables["auth_method_type"], variables["auth_method_name"] = string(method.Type), method.Name
	if token.Name, err = expand(method.TokenNameFormat, variables); err != nil {
		return token, fmt.Errorf("the auth method's TokenNameFormat: %w", err)
	}
	return token, nil
}
