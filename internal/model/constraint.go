package model

import "fmt"

// Operator compares the two sides of a constraint or an affinity.
type Operator string

const (
	OpEqual            Operator = "="
	OpEqualEqual       Operator = "=="
	OpIs               Operator = "is"
	OpNotEqual         Operator = "!="
	OpNot              Operator = "not"
	OpLess             Operator = "<"
	OpLessOrEqual      Operator = "<="
	OpGreater          Operator = ">"
	OpGreaterOrEqual   Operator = ">="
	OpRegexp           Operator = "regexp"
	OpVersion          Operator = "version"
	OpSemver           Operator = "semver"
	OpSetContains      Operator = "set_contains"
	OpSetContainsAll   Operator = "set_contains_all"
	OpSetContainsAny   Operator = "set_contains_any"
	OpIsSet            Operator = "is_set"
	OpIsNotSet         Operator = "is_not_set"
	OpDistinctHosts    Operator = "distinct_hosts"
	OpDistinctProperty Operator = "distinct_property"
)

// Constraint rules nodes out.
type Constraint struct {
	LTarget string
	RTarget string
	Operand Operator
}

// String is the form under which placement metrics count the nodes that were ruled out.
func (c *Constraint) String() string {
	return fmt.Sprintf("%s %s %s", c.LTarget, c.Operand, c.RTarget)
}

// Affinity prefers nodes that match, or avoids them if its weight is negative.
type Affinity struct {
	LTarget string
	RTarget string
	Operand Operator
	Weight  int8
}

// Spread prefers to divide allocations among the values of a node attribute.
type Spread struct {
	Attribute    string
	Weight       int8
	SpreadTarget []*SpreadTarget
}

// SpreadTarget is the share that one value should get.
type SpreadTarget struct {
	Value   string
	Percent uint8
}
