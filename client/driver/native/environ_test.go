package native

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
)

func TestTheAccountReplacesTheAgentsVariablesButNotTheJobs(t *testing.T) {
	spec := driver.Spec{Env: map[string]string{"HOME": "/job", "USER": "agent"}, Inherited: map[string]bool{"USER": true}}
	account := map[string]string{"HOME": "/home/ann", "USER": "ann", "LOGNAME": "ann"}
	must.Eq(t, []string{"HOME=/job", "LOGNAME=ann", "USER=ann"}, Account{env: account}.Environ(spec, nil))
}
