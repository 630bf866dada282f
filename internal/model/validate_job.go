package model

import (
	"fmt"
	"slices"
	"strings"
)

// JobLimits are the bounds on a job that a server's configuration can change.
type JobLimits struct {
	MaxPriority int
	MaxCount    int // over all groups; 0 is no limit
}

// The limits of a server whose configuration sets none.
const (
	DefaultJobMaxPriority = 100
	DefaultJobMaxCount    = 50000
)

const maxUIDescription = 1000

// Validate checks a normalised job against the default limits. Its error is
// Problems, and has everything that is wrong.
func (j *Job) Validate() error {
	return j.ValidateWithin(JobLimits{MaxPriority: DefaultJobMaxPriority, MaxCount: DefaultJobMaxCount})
}

// ValidateWithin is Validate for a server with limits of its own.
func (j *Job) ValidateWithin(limits JobLimits) error {
	problems := j.validateNames()
	switch j.Type {
	case JobTypeService, JobTypeBatch, JobTypeSystem, JobTypeSysBatch:
	case "":
		problems.add("Missing job type")
	default:
		problems.add("Invalid job type: %q", j.Type)
	}
	problems.addIf(slices.Contains(j.Datacenters, ""), "Job datacenter must be non-empty string")
	problems.addIf(len(j.TaskGroups) == 0, "Missing job task groups")
	if j.UI != nil {
		problems.addIf(len(j.UI.Description) > maxUIDescription,
			"UI description must be under %d characters, currently %d", maxUIDescription, len(j.UI.Description))
	}
	problems.include(validatePlacement(j.Type, j.Constraints, j.Affinities, j.Spreads))
	problems.include(j.validateGroups())
	problems.include(j.validateLaunching())
	problems.include(j.validateLimits(limits))
	return problems.Err()
}

func (j *Job) validateNames() (problems Problems) {
	problems.addIf(j.Region == "" && j.Multiregion == nil, "Missing job region")
	problems.addIf(j.ID == "", "Missing job ID")
	problems.addIf(strings.Contains(j.ID, " "), "Job ID contains a space")
	problems.addIf(hasNull(j.ID), "Job ID contains a null character")
	problems.addIf(j.Name == "", "Missing job name")
	problems.addIf(hasNull(j.Name), "Job Name contains a null character")
	return problems
}

func hasNull(name string) bool { return strings.Contains(name, "\x00") }

func (j *Job) validateGroups() Problems {
	problems := validateUnique(j.TaskGroups, func(g *TaskGroup) string { return g.Name }, "Job task group", "group")
	for _, group := range j.TaskGroups {
		problems.addIf(j.Type == JobTypeSystem && group.Count > 1,
			"Job task group %s has count %d. Count cannot exceed 1 with system scheduler", group.Name, group.Count)
		problems.nest(group.validate(j), "Task group %s validation failed", group.Name)
	}
	return problems
}

// validateUnique checks that each block has a name of its own. The two nouns are a long and a short one for the blocks.
func validateUnique[Block any](blocks []*Block, nameOf func(*Block) string, subject, noun string) (problems Problems) {
	positions := map[string]int{}
	for i, block := range blocks {
		name := nameOf(block)
		switch first, taken := positions[name]; {
		case name == "":
			problems.add("%s %d missing name", subject, i+1)
		case taken:
			problems.add("%s %d redefines '%s' from %s %d", subject, i+1, name, noun, first)
		default:
			positions[name] = i + 1
		}
	}
	return problems
}

// validateLaunching checks what concerns parents and their children.
func (j *Job) validateLaunching() (problems Problems) {
	if j.IsPeriodic() && j.Periodic.Enabled {
		problems.addIf(!j.Type.RunsToCompletion(), `Periodic can only be used with "batch" or "sysbatch" scheduler`)
		problems.include(j.Periodic.validate())
	}
	if j.IsParameterized() {
		problems.addIf(!j.Type.RunsToCompletion(), `Parameterized job can only be used with "batch" or "sysbatch" scheduler`)
		problems.include(j.ParameterizedJob.validate())
	}
	problems.addIf(len(j.Payload) > 0 && !j.Dispatched, "job can't be submitted with a payload, only dispatched")
	return problems
}

func (c *ParameterizedJobConfig) validate() (problems Problems) {
	problems.addIf(!oneOf(c.Payload, PayloadOptional, PayloadRequired, PayloadForbidden), "Unknown payload requirement: %q", c.Payload)
	optional := slices.Sorted(slices.Values(c.MetaOptional))
	both := slices.DeleteFunc(slices.Clone(c.MetaRequired), func(key string) bool {
		_, found := slices.BinarySearch(optional, key)
		return !found
	})
	problems.addIf(len(both) > 0, "Required and optional meta keys should be disjoint. Following keys exist in both: %v", both)
	return problems
}

func (j *Job) validateLimits(limits JobLimits) (problems Problems) {
	problems.addIf(j.Priority < 1 || j.Priority > limits.MaxPriority, "job priority must be between [1, %d]", limits.MaxPriority)
	if err := j.CheckTotalCount(limits.MaxCount); err != nil {
		problems = append(problems, err.Error())
	}
	return problems
}

// CheckTotalCount refuses a job whose counts add up to more than limit, unless that is 0.
func (j *Job) CheckTotalCount(limit int) error {
	var total float64 // cannot overflow
	for _, group := range j.TaskGroups {
		total += float64(max(group.Count, 0))
	}
	if limit > 0 && total > float64(limit) {
		return fmt.Errorf("total count was greater than configured job_max_count: %.0f > %d", total, limit)
	}
	return nil
}

func oneOf[T comparable](value T, allowed ...T) bool { return slices.Contains(allowed, value) }
