package model

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

func fieldNames(t reflect.Type) (names []string) {
	for field := range t.Fields() {
		if field.IsExported() {
			names = append(names, field.Name)
		}
	}
	return names
}

func TestEveryFieldHasOneUpdateRule(t *testing.T) {
	for block, rule := range updateRules {
		must.SliceContainsAll(t, fieldNames(block), slices.Concat(rule.destructive, rule.inPlace, rule.nested, rule.special))
	}
}

func TestEveryFieldIsSupportedOrRefused(t *testing.T) {
	for block, supported := range map[reflect.Type]string{
		reflect.TypeFor[Job](): `Stop Region Namespace ID ParentID Name Type Priority AllAtOnce Datacenters NodePool Constraints
			Affinities Spreads TaskGroups Update Periodic ParameterizedJob Dispatched DispatchIdempotencyToken Payload Meta
			ConsulNamespace VaultNamespace UI ` + serverOwned,
		reflect.TypeFor[TaskGroup](): `Name Count Update Migrate Constraints Scaling RestartPolicy Disconnect Tasks EphemeralDisk Meta
			ReschedulePolicy Affinities Spreads Networks Services ShutdownDelay StopAfterClientDisconnect MaxClientDisconnect PreventRescheduleOnLost`,
		reflect.TypeFor[Task](): `Name Driver User Config Env Services Constraints Affinities Resources RestartPolicy DispatchPayload Lifecycle
			Actions Meta KillTimeout LogConfig Leader ShutdownDelay ScalingPolicies KillSignal Vault Templates Identity Identities VolumeMounts`,
		reflect.TypeFor[Resources]():       `CPU Cores MemoryMB MemoryMaxMB DiskMB IOPS Networks SecretsMB`,
		reflect.TypeFor[NetworkResource](): `Mode Hostname DNS CNI Device CIDR IP MBits ReservedPorts DynamicPorts`,
	} {
		decided := strings.Fields(supported)
		for _, l := range lacking {
			if l.owner == block {
				decided = append(decided, l.field)
			}
		}
		must.SliceContainsAll(t, fieldNames(block), decided)
	}
}

func TestEverySubmittedFieldIsConverted(t *testing.T) {
	var dropped []string
	var visit func(from, to reflect.Type)
	visit = func(from, to reflect.Type) {
		for oneOf(from.Kind(), reflect.Pointer, reflect.Slice, reflect.Map) {
			from = from.Elem()
		}
		for oneOf(to.Kind(), reflect.Pointer, reflect.Slice, reflect.Map) {
			to = to.Elem()
		}
		if to.Kind() != reflect.Struct {
			must.True(t, to.Kind() == from.Kind() || to.Kind() == reflect.Interface, must.Sprint(from, to))
			return
		}
		for field := range from.Fields() {
			if target, ok := counterpart(to, field.Name); ok {
				visit(field.Type, target.Type)
			} else if !slices.Contains(notSubmitted[to], field.Name) {
				dropped = append(dropped, from.Name()+"."+field.Name)
			}
		}
	}
	visit(reflect.TypeFor[api.Job](), reflect.TypeFor[Job]())
	slices.Sort(dropped)
	must.SliceContainsAll(t, slices.Compact(dropped), []string{
		"Job.Migrate", "Job.Reschedule", "Service.CheckRestart", // inherited
		"LogConfig.Enabled", "ServiceCheck.Advertise", "Vault.Policies", // retired
		"ScalingPolicy.Namespace", "VolumeRequest.ExtraKeysHCL", "CSIMountOptions.ExtraKeysHCL", // not the user's
	})
}

const serverOwned = "NomadTokenID Status StatusDescription Stable Version VersionTag SubmitTime CreateIndex ModifyIndex JobModifyIndex"

func TestSameSpecIgnoresExactlyWhatServersOwn(t *testing.T) {
	var ignored []string
	for _, name := range fieldNames(reflect.TypeFor[Job]()) {
		job := &Job{TaskGroups: []*TaskGroup{}}
		switch field := reflect.ValueOf(job).Elem().FieldByName(name); {
		case name == "TaskGroups":
			job.TaskGroups = []*TaskGroup{{}}
		case name == "Update":
			job.Update.MaxParallel = 1
		case name == "Meta":
			job.Meta = map[string]string{"k": ""}
		case field.Kind() == reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		case field.Kind() == reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		default:
			field.Set(reflect.ValueOf('x').Convert(field.Type()))
		}
		if job.SameSpec(&Job{}) {
			ignored = append(ignored, name)
		}
	}
	must.Eq(t, strings.Fields(serverOwned), ignored)
}
