package model

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
)

// validatePlacement checks the blocks that steer placement, at any level of a job.
func validatePlacement(jobType JobType, constraints []*Constraint, affinities []*Affinity, spreads []*Spread) (problems Problems) {
	for i, constraint := range constraints {
		problems.nest(constraint.validate(), "Constraint %d validation failed", i+1)
	}
	if jobType == JobTypeSystem {
		problems.addIf(len(affinities) > 0, "System jobs may not have an affinity block")
		problems.addIf(len(spreads) > 0, "System jobs may not have a spread block")
		return problems
	}
	for i, affinity := range affinities {
		problems.nest(affinity.validate(), "Affinity %d validation failed", i+1)
	}
	for i, spread := range spreads {
		problems.nest(spread.validate(), "Spread %d validation failed", i+1)
	}
	return problems
}

func (c *Constraint) validate() (problems Problems) {
	switch c.Operand {
	case OpDistinctHosts:
		return nil
	case OpDistinctProperty:
		limit, err := strconv.ParseUint(c.RTarget, 10, 64)
		problems.addIf(c.RTarget != "" && (err != nil || limit < 1),
			"Distinct Property must have an allowed count of 1 or greater: %q", c.RTarget)
	case OpIsSet, OpIsNotSet:
		problems.addIf(c.RTarget != "", "Operator %q does not support an RTarget", c.Operand)
	case "":
		problems.add("Missing constraint operand")
	default:
		problems = validateComparison(c.Operand, c.RTarget, "constraint type")
	}
	problems.include(validateAttribute(c.LTarget))
	return problems
}

// validateComparison checks the operators that constraints and affinities share.
func validateComparison(op Operator, value, operatorNoun string) (problems Problems) {
	switch op {
	case OpRegexp:
		_, err := regexp.Compile(value)
		problems.addIf(err != nil, "Regular expression failed to compile: %v", err)
	case OpVersion:
		_, err := version.NewConstraint(value)
		problems.addIf(err != nil, "Version constraint is invalid: %v", err)
	case OpSemver:
		_, err := version.NewConstraint(value)
		problems.addIf(err != nil || strings.Contains(value, "~>"), "Semver constraint is invalid: %q", value)
	case OpEqual, OpEqualEqual, OpIs, OpNotEqual, OpNot, OpLess, OpLessOrEqual, OpGreater, OpGreaterOrEqual,
		OpSetContains, OpSetContainsAll, OpSetContainsAny:
		problems.addIf(value == "", "Operator %q requires an RTarget", op)
	default:
		problems.add("Unknown %s %q", operatorNoun, op)
	}
	return problems
}

// validateAttribute checks a constraint's left side: literal text, or a reference to something that nodes have.
func validateAttribute(target string) (problems Problems) {
	name, isReference := strings.CutPrefix(target, "${")
	name, isClosed := strings.CutSuffix(name, "}")
	family, _, isDotted := strings.Cut(name, ".")
	switch {
	case target == "":
		problems.add("no attribute provided but is required by operator")
	case !isReference:
	case !isClosed:
		problems.add("attribute %q is missing a closing brace", target)
	case isDotted && oneOf(family, "attr", "meta", "device"):
	case !oneOf(name, "node.unique.id", "node.unique.name", "node.datacenter", "node.class", "node.pool"):
		problems.add("unsupported attribute %q", target)
	}
	return problems
}

func (a *Affinity) validate() Problems {
	problems := validateComparison(a.Operand, a.RTarget, "affinity operator")
	problems.addIf(a.LTarget == "", "No LTarget provided but is required")
	problems.addIf(a.Weight == 0, "Affinity weight cannot be zero")
	problems.addIf(a.Weight < -100 || a.Weight > 100, "Affinity weight must be within the range [-100,100]")
	return problems
}

func (s *Spread) validate() (problems Problems) {
	problems.addIf(s.Attribute == "", "Missing spread attribute")
	problems.addIf(s.Weight <= 0 || s.Weight > 100, "Spread block must have a positive weight from 0 to 100")
	seen := map[string]bool{}
	sum := 0
	for _, target := range s.SpreadTarget {
		problems.addIf(seen[target.Value], "Spread target value %q already defined", target.Value)
		problems.addIf(target.Percent > 100, "Spread target percentage for value %q must be between 0 and 100", target.Value)
		seen[target.Value] = true
		sum += int(target.Percent)
	}
	problems.addIf(sum > 100, "Sum of spread target percentages must not be greater than 100%%; got %d%%", sum)
	return problems
}
