package login

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/hashicorp/go-bexpr"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// ErrNoBindings refuses a valid JWT that no rule gives anything.
var ErrNoBindings = op.BadRequest("no role or policy bindings matched")

// maxSelectorSteps bounds the parsing of a selector, whose cost grows steeply with its nesting.
const maxSelectorSteps = 5_000_000

// Catalog is the part of the state that a login reads.
type Catalog interface {
	BindingRulesOf(method string) iter.Seq[*model.ACLBindingRule]
	ACLPolicy(name string) (*model.ACLPolicy, bool)
	ACLRoleNamed(name string) (*model.ACLRole, bool)
}

// CheckSelector says why a selector cannot be parsed.
func CheckSelector(selector string) (err error) {
	if selector != "" {
		_, err = parseSelector(selector)
	}
	return err
}

func parseSelector(selector string) (*bexpr.Evaluator, error) {
	return bexpr.CreateEvaluator(selector, bexpr.WithMaxExpressions(maxSelectorSteps))
}

// matches takes a selector that cannot be evaluated, or at which bexpr panics, for one that does not match.
func (id Identity) matches(selector string) (matches bool) {
	return selector == "" || op.Contain(func() error {
		parsed, err := parseSelector(selector)
		if err == nil {
			matches, err = parsed.Evaluate(id)
		}
		return err
	}) == nil && matches
}

// Grant returns the token that a method's rules give an identity, without its IDs and times.
// A rule for a policy or a role that does not exist gives nothing.
func Grant(catalog Catalog, method *model.ACLAuthMethod, id Identity) (token model.ACLToken, err error) {
	token = model.ACLToken{Type: model.ClientToken, Global: method.TokenLocality == model.GlobalTokens, ExpirationTTL: method.MaxTokenTTL}
	rules := slices.DeleteFunc(slices.Collect(catalog.BindingRulesOf(method.Name)), func(r *model.ACLBindingRule) bool { return !id.matches(r.Selector) })
	if slices.ContainsFunc(rules, func(r *model.ACLBindingRule) bool { return r.BindType == model.BindManagement }) {
		token.Type, rules = model.ManagementToken, nil
	}
	lowered := id.variables(method.Config, strings.ToLower)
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
