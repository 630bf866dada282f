package jobspec

import "github.com/hashicorp/hcl/v2"

// retired has advice for each key that parses but does nothing, by the api
// type that holds it.
var retired = map[[2]string]string{
	{"NetworkResource", "mbits"}:                  "Bandwidth is not scheduled.",
	{"Resources", "iops"}:                         "Disk operations are not scheduled.",
	{"TaskGroup", "max_client_disconnect"}:        "Use lost_after in a disconnect block.",
	{"TaskGroup", "prevent_reschedule_on_lost"}:   "Use replace in a disconnect block.",
	{"TaskGroup", "stop_after_client_disconnect"}: "Use stop_on_client_after in a disconnect block.",
	{"Template", "vault_grace"}:                   "Remove it.",
	{"Vault", "policies"}:                         "Use a role that has these policies.",
}

// retiredAdvice is empty unless the field is retired.
func retiredAdvice(f field) string { return retired[[2]string{f.owner.Name(), f.key}] }

func (r *report) warnIfRetired(f field, at hcl.Range) {
	if advice := retiredAdvice(f); advice != "" {
		r.warn(at, "Retired key", "%q has no effect. %s", f.key, advice)
	}
}
