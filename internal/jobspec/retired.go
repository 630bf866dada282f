package jobspec

import "github.com/hashicorp/hcl/v2"

// retired has advice for each key that parses but does nothing, by the api
// type that holds it. The servers warn of the other retired keys, which reach them.
var retired = map[[2]string]string{
	{"Vault", "policies"}: "Use a role that has these policies.",
}

// retiredAdvice is empty unless the field is retired.
func retiredAdvice(f field) string { return retired[[2]string{f.owner.Name(), f.key}] }

func (r *report) warnIfRetired(f field, at hcl.Range) {
	if advice := retiredAdvice(f); advice != "" {
		r.warn(at, "Retired key", "%q has no effect. %s", f.key, advice)
	}
}
