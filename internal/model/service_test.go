package model_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

// withService returns a job whose group or task has a sound service with one check, but for the JSON members given for each.
func withService(t *testing.T, level, service, check string) *model.Job {
	t.Helper()
	service = strings.TrimSuffix(`"Name": "s", "Provider": "nomad", "PortLabel": "http",`+service, ",")
	check = strings.TrimSuffix(`"Name": "c", "Type": "http", "Path": "/", "Interval": 1000000000, "Timeout": 1000000000,`+check, ",")
	job, err := model.JobFromAPI(submit(t, level, `"Services": [{`+service+`, "Checks": [{`+check+`}]}]`))
	must.NoError(t, err)
	job.TaskGroups[0].Networks = []*model.NetworkResource{{DynamicPorts: []model.Port{{Label: "http"}}}}
	must.NoError(t, job.Normalize())
	return job
}

func TestValidateServices(t *testing.T) {
	for _, c := range [][4]string{
		{"group", `"PortLabel": "80"`, `"Type": "TCP", "Method": "any"`, ""},
		{"task", "", `"Method": "post", "TLSSkipVerify": true, "CheckRestart": {"Limit": 1}`, ""},
		{"task", `"Provider": "consul"`, `"Type": "grpc", "SuccessBeforePassing": 2, "PortLabel": "80", "AddressMode": "driver"`, ""},
		{"group", `"Address": "a", "AddressMode": "host"`, "", `must be "auto" if address is set`},
		{"group", `"AddressMode": "driver"`, "", `only services defined in a "task" block`},
		{"task", `"AddressMode": "alloc"`, "", `only services defined in a "group" block`},
		{"task", `"TaskName": "other"`, "", "may only specify task the service belongs to"},
		{"task", `"PortLabel": "80", "Address": "a"`, "", `port label "80"`},
		{"task", "", `"PortLabel": "nope"`, `port label "nope"`},
		{"task", "", `"PortLabel": "80"`, "cannot use a numeric port"},
		{"group", `"PortLabel": ""`, "", "check requires a port"},
		{"group", `"OnUpdate": "ignore_warnings"`, "", "Consul service checks"},
		{"task", `"Identity": {"Audience": ["a"]}`, "", "only a service in Consul"},
		{"task", `"Provider": "consul", "Identity": {}`, "", "at least one target aud"},
		{"task", `"Provider": "consul", "Cluster": "other"`, "", "requires Nomad Enterprise"},
		{"task", `"Provider": "consul", "Kind": "other"`, "", "kind must be"},
		{"task", `"Provider": "consul"`, `"Type": "script", "Command": "c"`, ""},
		{"task", `"Provider": "consul"`, `"Type": "script", "Command": "c", "SuccessBeforePassing": 2`, `not supported for check of type "script"`},
		{"task", `"Provider": "consul"`, `"OnUpdate": "ignore_warnings", "CheckRestart": {"Limit": 1}`, "not supported with check_restart"},
		{"group", `"Provider": "consul"`, `"Type": "script", "Command": "c"`, "must specify task parameter"},
		{"group", `"Provider": "consul", "TaskName": "nope"`, `"Type": "script", "Command": "c"`, "non-existent task nope"},
		{"group", "", `"TaskName": "nope"`, "non-existent task"},
		{"group", "", `"Type": "grpc"`, "must be one of tcp, http"},
		{"group", "", `"Path": "http://a/b"`, "relative http path"},
		{"group", "", `"Path": "/%zz"`, "valid http path"},
		{"group", "", `"Method": "FETCH"`, "not supported"},
		{"group", "", `"Interval": 0`, "missing required value interval"},
		{"group", "", `"Timeout": 5`, "required minimum timeout"},
		{"group", "", `"FailuresBeforeCritical": 2`, "failures_before_critical may only"},
		{"group", "", `"OnUpdate": "ignore", "CheckRestart": {"Limit": 1}`, "not compatible with check_restart"},
	} {
		if err := withService(t, c[0], c[1], c[2]).Validate(); c[3] == "" {
			must.NoError(t, err)
		} else {
			must.ErrorContains(t, err, c[3])
		}
	}
	twice := withService(t, "group", "", "")
	twice.TaskGroups[0].Services = slices.Repeat(twice.TaskGroups[0].Services, 2)
	must.ErrorContains(t, twice.Validate(), "Services are not unique: [group->s:http]")
}

func TestServicesAreSupportedWithoutConnect(t *testing.T) {
	must.SliceEmpty(t, withService(t, "task", "", "").Unsupported())
	must.SliceEmpty(t, withService(t, "group", `"Provider": ""`, "").Unsupported())
	must.StrContains(t, withService(t, "group", `"Provider": "", "Connect": {}`, "").Unsupported()[0], "connect")
	must.StrContains(t, withService(t, "group", `"Provider": ""`, `"Expose": true`).Unsupported()[0], "check.expose")
}

func TestACheckKeepsItsIDWhileItProbesTheSame(t *testing.T) {
	id := func(service, check string) string {
		job := withService(t, "group", service, check)
		return (&model.Allocation{Job: job, TaskGroup: job.TaskGroups[0].Name}).Checks()[0].ID
	}
	must.Eq(t, 32, len(id("", "")))
	must.Eq(t, id("", ""), id(`"Tags": ["a"]`, `"CheckRestart": {"Limit": 1}`))
	must.NotEq(t, id("", ""), id("", `"Path": "/other"`))
	must.NotEq(t, id("", ""), id(`"Address": "other"`, ""))
}
