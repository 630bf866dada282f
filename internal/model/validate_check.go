package model

import (
	"net/url"
	"strings"
	"time"
)

const minCheckPeriod = time.Second

func (c *ServiceCheck) needsPort() bool { return oneOf(c.Kind(), CheckHTTP, CheckTCP, CheckGRPC) }

func (c *ServiceCheck) validate(service *Service) (problems Problems) {
	kinds := []string{CheckTCP, CheckHTTP}
	if service.Provider == ProviderNomad {
		problems.include(c.validateNative())
	} else {
		kinds = append(kinds, CheckGRPC, CheckScript)
	}
	problems.addIf(!oneOf(c.Kind(), kinds...), "invalid check type (%q), must be one of %s", c.Type, strings.Join(kinds, ", "))
	problems.addIf(c.needsPort() && c.PortLabel == "" && service.PortLabel == "",
		"check requires a port but neither check nor service %q have a port", service.Name)
	problems.addIf(c.Kind() == CheckScript && c.Command == "", "script type must have a valid script path")
	if c.Kind() == CheckHTTP {
		path, err := url.Parse(c.Path)
		problems.addIf(c.Path == "", "http type must have http path")
		problems.addIf(err != nil, "http type must have valid http path")
		problems.addIf(err == nil && path.IsAbs(), "http type must have relative http path")
	}
	problems.addIf(!oneOf(c.InitialStatus, "", "passing", "warning", "critical"),
		`invalid initial check state (%s), must be one of "passing", "warning", "critical" or empty`, c.InitialStatus)
	problems.addIf(c.AddressMode == AddressAuto, `invalid address_mode "auto" - auto only valid for services`)
	problems.addIf(!oneOf(c.AddressMode, "", AddressAuto, AddressHost, AddressDriver, AddressAlloc, AddressAllocIPv6), "invalid address_mode %q", c.AddressMode)
	problems.addIf(!isOnUpdate(c.OnUpdate), `on_update must be "require_healthy", "ignore_warnings", or "ignore"; got %q`, c.OnUpdate)
	problems.include(c.validateTiming())
	return problems
}

func (c *ServiceCheck) validateTiming() (problems Problems) {
	problems.addIf(c.Interval == 0, "missing required value interval. Interval cannot be less than %v", minCheckPeriod)
	problems.addIf(c.Interval != 0 && c.Interval < minCheckPeriod, "interval (%v) cannot be lower than %v", c.Interval, minCheckPeriod)
	problems.addIf(c.Timeout == 0, "missing required value timeout. Timeout cannot be less than %v", minCheckPeriod)
	problems.addIf(c.Timeout != 0 && c.Timeout < minCheckPeriod, "timeout (%v) is lower than required minimum timeout %v", c.Timeout, minCheckPeriod)
	if restart := c.CheckRestart; restart != nil {
		problems.addIf(restart.Limit < 0, "limit must be greater than or equal to 0 but found %d", restart.Limit)
		problems.addIf(restart.Grace < 0, "grace period must be greater than or equal to 0 but found %v", restart.Grace)
		problems.addIf(c.OnUpdate == OnUpdateIgnore, `on_update value "ignore" is not compatible with check_restart`)
	}
	return problems
}

// validateNative refuses what only Consul can do for a check.
func (c *ServiceCheck) validateNative() (problems Problems) {
	consulOnly := func(used bool, setting string) {
		problems.addIf(used, "%s may only be set for Consul service checks", setting)
	}
	consulOnly(c.Expose, "expose")
	consulOnly(c.AddressMode == AddressDriver, "address_mode = driver")
	consulOnly(c.SuccessBeforePassing != 0, "success_before_passing")
	consulOnly(c.FailuresBeforeCritical != 0, "failures_before_critical")
	consulOnly(c.FailuresBeforeWarning != 0, "failures_before_warning")
	consulOnly(c.TLSServerName != "", "tls_server_name")
	problems.addIf(c.OnUpdate == OnUpdateIgnoreWarnings, "on_update may only be set to ignore_warnings for Consul service checks")
	problems.addIf(c.CheckRestart != nil && c.CheckRestart.IgnoreWarnings, "ignore_warnings on check_restart only supported for Consul service checks")
	known := oneOf(strings.ToUpper(c.Method), "", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE")
	problems.addIf(c.Kind() == CheckHTTP && !known, "method type %q not supported in Nomad http check", c.Method)
	return problems
}
