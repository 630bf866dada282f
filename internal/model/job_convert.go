package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/deep"
)

var errNoJob = errors.New("Job must be specified")

// JobFromAPI resolves a submitted job: defaults are filled in and inherited
// blocks copied down. The argument is left as it is, and shares nothing with
// the result. What depends on the servers, such as the node pool, is left to Normalize.
func JobFromAPI(submitted *api.Job) (*Job, error) {
	if submitted == nil {
		return nil, errNoJob
	}
	if err := refuseNullElements(submitted); err != nil {
		return nil, err
	}
	source := deep.Copy(submitted)
	source.Canonicalize()
	for _, group := range source.TaskGroups {
		markMissingMax(group.Scaling)
		for _, task := range group.Tasks {
			for _, policy := range task.ScalingPolicies {
				markMissingMax(policy)
				policy.Enabled = cmp.Or(policy.Enabled, new(true))
			}
		}
	}

	job := new(Job)
	if err := convert(reflect.ValueOf(job).Elem(), reflect.ValueOf(source)); err != nil {
		return nil, err
	}
	// The groups have inherited the block. The job keeps only its pace, if it has one.
	update := job.Update
	job.Update = UpdateStrategy{}
	if update.Rolling() {
		job.Update.Stagger, job.Update.MaxParallel = update.Stagger, update.MaxParallel
	}
	job.fillDefaults()
	return job, nil
}

// markMissingMax gives a policy with no maximum one that validation refuses, since 0 is a valid one.
func markMissingMax(policy *api.ScalingPolicy) {
	if policy != nil && policy.Max == nil {
		policy.Max = new(int64(-1))
	}
}

// notSubmitted lists the fields that a submitted job cannot set.
var notSubmitted = map[reflect.Type][]string{
	reflect.TypeFor[Job](): {
		"ParentID", "Dispatched", "DispatchIdempotencyToken", "NomadTokenID", "Status", "StatusDescription",
		"Stable", "Version", "SubmitTime", "CreateIndex", "ModifyIndex", "JobModifyIndex",
	},
	reflect.TypeFor[ScalingPolicy](): {"ID", "Target", "CreateIndex", "ModifyIndex"},
	reflect.TypeFor[Resources]():     {"DiskMB"},
	reflect.TypeFor[Service]():       {"Namespace"},
}

// convert sets to from its counterpart in the api module, which has the same
// shape but for pointers, named types and the case of field names.
func convert(to, from reflect.Value) error {
	from = reflect.Indirect(from)
	if !from.IsValid() {
		return nil
	}
	switch {
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return convert(to.Elem(), from)
	case to.Kind() == reflect.Struct:
		return convertStruct(to, from)
	case from.Kind() == reflect.Struct:
		return convertToDocument(to, from)
	case from.CanConvert(to.Type()):
		to.Set(from.Convert(to.Type()))
		return nil
	case from.IsNil():
		return nil
	case to.Kind() == reflect.Slice:
		return convertSlice(to, from)
	default:
		return convertMap(to, from)
	}
}

func convertStruct(to, from reflect.Value) error {
	for i, target := range counterparts(to.Type(), from.Type()) {
		if target == nil {
			continue
		}
		if err := convert(to.FieldByIndex(target), from.Field(i)); err != nil {
			return fmt.Errorf("%s: %w", from.Type().Field(i).Name, err)
		}
	}
	return nil
}

// matched remembers counterparts, since finding fields by name would be most of a conversion.
var matched sync.Map

// counterparts returns, for each field of from, the index of the one in to that receives it, or nil.
func counterparts(to, from reflect.Type) [][]int {
	pair := [2]reflect.Type{to, from}
	if known, ok := matched.Load(pair); ok {
		return known.([][]int)
	}
	var indexes [][]int
	for field := range from.Fields() {
		target, _ := counterpart(to, field.Name)
		indexes = append(indexes, target.Index)
	}
	matched.Store(pair, indexes)
	return indexes
}

// counterpart finds the field that receives an api field of that name.
func counterpart(owner reflect.Type, name string) (reflect.StructField, bool) {
	if slices.Contains(notSubmitted[owner], name) {
		return reflect.StructField{}, false
	}
	if field, ok := owner.FieldByName(name); ok {
		return field, true
	}
	return owner.FieldByNameFunc(func(own string) bool { return strings.EqualFold(own, name) })
}

func convertSlice(to, from reflect.Value) error {
	to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
	for i := range from.Len() {
		if err := convert(to.Index(i), from.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func convertMap(to, from reflect.Value) error {
	to.Set(reflect.MakeMapWithSize(to.Type(), from.Len()))
	for key, value := range from.Seq2() {
		element := reflect.New(to.Type().Elem()).Elem()
		if err := convert(element, value); err != nil {
			return err
		}
		to.SetMapIndex(key, element)
	}
	return nil
}

// convertToDocument keeps a block that the model has no type for as a FreeForm.
func convertToDocument(to, from reflect.Value) error {
	text, err := json.Marshal(from.Interface())
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to.Addr().Interface())
}

// refuseNullElements fails if a list or a map of blocks holds a nil. Free-form
// documents may hold what they like.
func refuseNullElements(job any) error {
	if path, found := deep.FindNil(job); found {
		return fmt.Errorf("Job%s must not be null", path)
	}
	return nil
}
