package services

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	consul "github.com/hashicorp/consul/api"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	// IDPrefix begins the ID of a service. A dash and its allocation's ID follow.
	IDPrefix = "_nomad-task"
	// CheckIDPrefix begins the ID of a check in Consul.
	CheckIDPrefix = "_nomad-check-"

	// scriptSlack is how overdue a script's outcome may be, as while the agent restarts, before Consul fails the check.
	scriptSlack = 31 * time.Second
)

// InConsul is what Consul is told of a service.
type InConsul struct {
	Definition consul.AgentServiceRegistration
	// Identity is the one to log in with. Without one the agent's token serves.
	Identity *op.TaskIdentity
}

// ConsulMeta returns the metadata that every service in Consul starts from.
func ConsulMeta() map[string]string { return map[string]string{"external-source": "nomad"} }

// AddCheck gives a service a check, under an ID that changes with the check's definition.
func AddCheck(to *consul.AgentServiceRegistration, check consul.AgentServiceCheck, distinction string) (id string) {
	definition, _ := json.Marshal(check) // it holds only text and numbers
	sum := sha256.Sum256(fmt.Appendf(definition, "%q %q", to.ID, distinction))
	check.CheckID = CheckIDPrefix + hex.EncodeToString(sum[:20])
	if !slices.ContainsFunc(to.Checks, func(c *consul.AgentServiceCheck) bool { return c.CheckID == check.CheckID }) {
		to.Checks = append(to.Checks, &check)
	}
	return check.CheckID
}

// forConsul completes a located instance, and returns the checks whose state the allocation follows.
func forConsul(m lifecycle.Machine, owner string, spec *model.Service, scope Scope, instance model.ServiceRegistration) (*InConsul, []Check, error) {
	alloc := m.Wish.Alloc
	in := &InConsul{}
	if spec.Identity != nil {
		in.Identity = &op.TaskIdentity{
			AllocID: alloc.ID, IdentityName: spec.Identity.Name, WorkloadType: op.WorkloadService,
			WorkloadIdentifier: spec.Name, InterpolatedWorkloadIdentifier: instance.ServiceName,
		}
	}
	var err error
	if in.Definition, err = defineService(alloc, spec, scope, instance); err != nil {
		return nil, nil, err
	}
	var checks []Check
	for _, check := range alloc.Checks() {
		if check.Service != spec {
			continue
		}
		definition, err := defineCheck(m, check, scope)
		if err != nil {
			return nil, nil, fmt.Errorf("check %q: %w", check.Name, err)
		}
		followed := &Followed{
			ID: AddCheck(&in.Definition, definition, check.ID), Identity: in.Identity, Script: scriptOf(m, check),
			WarningPasses:  check.OnUpdate == model.OnUpdateIgnoreWarnings,
			WarningExcused: check.CheckRestart != nil && check.CheckRestart.IgnoreWarnings,
		}
		checks = append(checks, Check{
			Labels: model.CheckResult{ID: check.ID}, UpSince: m.UpSince(owner),
			Interval: check.Interval, Timeout: check.Timeout, Consul: followed,
		})
	}
	return in, checks, nil
}

func defineService(alloc *model.Allocation, spec *model.Service, scope Scope, instance model.ServiceRegistration) (consul.AgentServiceRegistration, error) {
	d := consul.AgentServiceRegistration{
		ID: instance.ID, Name: instance.ServiceName, Kind: consul.ServiceKind(spec.Kind), Address: instance.Address, Port: instance.Port,
		Tags: instance.Tags, EnableTagOverride: spec.EnableTagOverride, Meta: ConsulMeta(),
		TaggedAddresses: map[string]consul.ServiceAddress{},
	}
	meta := spec.Meta
	if isCanary(alloc) && len(spec.CanaryMeta) > 0 {
		meta = spec.CanaryMeta
	}
	for key, value := range meta {
		d.Meta[scope.Expand(key)] = scope.Expand(value)
	}
	if weights := spec.Weights; weights != nil {
		d.Weights = &consul.AgentWeights{Passing: cmp.Or(weights.Passing, 1), Warning: cmp.Or(weights.Warning, 1)}
	}
	for tag, text := range spec.TaggedAddresses {
		address := consul.ServiceAddress{Address: scope.Expand(text), Port: instance.Port}
		if host, port, err := net.SplitHostPort(address.Address); err == nil {
			number, err := strconv.ParseUint(port, 10, 16)
			if err != nil {
				return d, fmt.Errorf("a tagged address has the invalid port %q", port)
			}
			address = consul.ServiceAddress{Address: host, Port: int(number)}
		}
		d.TaggedAddresses[scope.Expand(tag)] = address
	}
	return d, nil
}

func defineCheck(m lifecycle.Machine, spec model.AllocCheck, scope Scope) (consul.AgentServiceCheck, error) {
	d := consul.AgentServiceCheck{
		Name: scope.Expand(spec.Name), Notes: spec.Notes, Status: spec.InitialStatus,
		SuccessBeforePassing: spec.SuccessBeforePassing, FailuresBeforeWarning: spec.FailuresBeforeWarning,
		FailuresBeforeCritical: spec.FailuresBeforeCritical,
	}
	if spec.Kind() == model.CheckScript {
		d.TTL = (max(spec.Interval, spec.Timeout) + scriptSlack).String()
		return d, nil
	}
	address, err := checkAddress(m, spec, scope)
	if err != nil {
		return d, err
	}
	d.Interval, d.Timeout = spec.Interval.String(), spec.Timeout.String()
	switch spec.Kind() {
	case model.CheckHTTP:
		request := resolveRequest(spec.ServiceCheck, scope)
		var target *url.URL
		if target, err = request.url(address); err != nil {
			return d, err
		}
		d.HTTP, d.Method, d.Header, d.Body = target.String(), request.Method, request.Header, request.Body
	case model.CheckGRPC:
		d.GRPC, d.GRPCUseTLS = address+"/"+scope.Expand(spec.GRPCService), spec.GRPCUseTLS
	default:
		d.TCP = address
		return d, nil
	}
	d.TLSSkipVerify, d.TLSServerName = spec.TLSSkipVerify, scope.Expand(spec.TLSServerName)
	return d, nil
}

// scriptOf returns nil for a check that Consul runs itself.
func scriptOf(m lifecycle.Machine, spec model.AllocCheck) *Script {
	if spec.Kind() != model.CheckScript {
		return nil
	}
	task := cmp.Or(spec.TaskName, spec.Service.TaskName)
	return &Script{
		Task: task, Args: append([]string{spec.Command}, spec.Args...),
		Down: hasTask(m, task, func(t lifecycle.Task) bool { return !neverRan(t) && t.Phase != lifecycle.Running }),
	}
}

// hasReferences is false for nil.
func (in *InConsul) hasReferences() bool {
	if in == nil {
		return false
	}
	text, _ := json.Marshal(in.Definition) // it holds only text and numbers
	return anyReference(string(text)) || slices.ContainsFunc(in.Definition.Checks, func(c *consul.AgentServiceCheck) bool {
		target, _ := url.PathUnescape(c.HTTP) // what does not unescape was not escaped, and is in text
		return anyReference(target)
	})
}
