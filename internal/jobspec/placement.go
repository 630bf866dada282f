package jobspec

import (
	"cmp"
	"strconv"

	"github.com/hashicorp/nomad/api"
)

// comparison holds the keys that a constraint and an affinity share: each
// names an operator and gives its value.
type comparison struct {
	Version        *string `hcl:"version"`
	Semver         *string `hcl:"semver"`
	Regexp         *string `hcl:"regexp"`
	SetContainsAny *string `hcl:"set_contains_any"`
	SetContainsAll *string `hcl:"set_contains_all"`
	SetContains    *string `hcl:"set_contains"`
}

// apply sets the operator and value. Of several keys, the last here stands.
func (c comparison) apply(operator, value *string) {
	*operator = cmp.Or(*operator, "=")
	for _, key := range []struct {
		operator string
		value    *string
	}{
		{api.ConstraintVersion, c.Version},
		{api.ConstraintSemver, c.Semver},
		{api.ConstraintRegex, c.Regexp},
		{api.ConstraintSetContainsAny, c.SetContainsAny},
		{api.ConstraintSetContainsAll, c.SetContainsAll},
		{api.ConstraintSetContains, c.SetContains},
	} {
		if key.value != nil && *key.value != "" {
			*operator, *value = key.operator, *key.value
		}
	}
}

// operands overrides the api's fields with ones that take null as unset.
type operands struct {
	Attribute *string `hcl:"attribute"`
	Value     *string `hcl:"value"`
	Operator  *string `hcl:"operator"`
}

func (o operands) strings() (attribute, value, operator string) {
	unset := new("")
	return *cmp.Or(o.Attribute, unset), *cmp.Or(o.Value, unset), *cmp.Or(o.Operator, unset)
}

func (d *decoder) affinity(b block, a *api.Affinity) {
	var (
		plain operands
		short comparison
	)
	d.fill(b, a, &plain, &short)
	a.LTarget, a.RTarget, a.Operand = plain.strings()
	short.apply(&a.Operand, &a.RTarget)
}

func (d *decoder) constraint(b block, c *api.Constraint) {
	var (
		plain operands
		short comparison
		own   struct {
			DistinctHosts    *bool   `hcl:"distinct_hosts"`
			DistinctProperty *string `hcl:"distinct_property"`
			IsSet            *bool   `hcl:"is_set"`
			IsNotSet         *bool   `hcl:"is_not_set"`
		}
	)
	d.fill(b, c, &plain, &short, &own)
	c.LTarget, c.RTarget, c.Operand = plain.strings()
	short.apply(&c.Operand, &c.RTarget)

	presence := map[bool]string{true: api.ConstraintAttributeIsSet, false: api.ConstraintAttributeIsNotSet}
	if own.IsSet != nil {
		c.Operand = presence[*own.IsSet]
	}
	if own.IsNotSet != nil {
		c.Operand = presence[!*own.IsNotSet]
	}
	if own.DistinctHosts != nil {
		c.Operand, c.RTarget = api.ConstraintDistinctHosts, strconv.FormatBool(*own.DistinctHosts)
	}
	if own.DistinctProperty != nil && *own.DistinctProperty != "" {
		c.Operand, c.LTarget = api.ConstraintDistinctProperty, *own.DistinctProperty
	}
}
