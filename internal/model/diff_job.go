package model

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/internal/deep"
)

// What a plan says that a change does.
const (
	forcesCreate      = "forces create"
	forcesDestroy     = "forces destroy"
	forcesInPlace     = "forces in-place update"
	forcesReplacement = "forces create/destroy update"
)

// DiffJobs compares two versions of a job, either of which may be nil. A
// contextual diff also has the unchanged fields of changed blocks, and the
// unchanged groups and tasks.
func DiffJobs(old, updated *Job, contextual bool) *JobDiff {
	d := differ{contextual}
	own := diffOf(d, old, updated)
	diff := &JobDiff{Type: own.Type, ID: cmp.Or(updated, old, &Job{}).ID, Fields: own.Fields, Objects: own.Objects}
	from, to := cmp.Or(old, &Job{}).spec().TaskGroups, cmp.Or(updated, &Job{}).spec().TaskGroups
	for _, pair := range pairByName(from, to, func(g *TaskGroup) string { return g.Name }) {
		group := d.group(pair[0], pair[1])
		diff.Type = diff.Type.containing(group.Type)
		if contextual || group.Type != DiffNone {
			diff.TaskGroups = append(diff.TaskGroups, group)
		}
	}
	return diff
}

func (d differ) group(old, updated *TaskGroup) *TaskGroupDiff {
	own := diffOfWhole(d, old, updated)
	if old == nil || updated == nil { // Nomad shows this one only for a group that stays
		own.Fields = slices.DeleteFunc(own.Fields, func(f *FieldDiff) bool { return f.Name == "ShutdownDelay" })
	}
	diff := &TaskGroupDiff{Type: own.Type, Name: cmp.Or(updated, old).Name, Fields: own.Fields, Objects: own.Objects}
	from, to := cmp.Or(old, &TaskGroup{}).Tasks, cmp.Or(updated, &TaskGroup{}).Tasks
	for _, pair := range pairByName(from, to, func(t *Task) string { return t.Name }) {
		task := d.task(pair[0], pair[1])
		diff.Type = diff.Type.containing(task.Type)
		if d.contextual || task.Type != DiffNone {
			diff.Tasks = append(diff.Tasks, task)
		}
	}
	return diff
}

func (d differ) task(old, updated *Task) *TaskDiff {
	own := diffOfWhole(d, old, updated)
	return &TaskDiff{
		Type: own.Type, Name: cmp.Or(updated, old).Name, Fields: own.Fields, Objects: own.Objects,
		destructive: old == nil || updated == nil || changesDestructively(old, updated) || !maps.Equal(old.Meta, updated.Meta),
	}
}

func diffOf[Block any](d differ, old, updated *Block) *ObjectDiff {
	return d.block("", reflect.TypeFor[Block](), reflect.ValueOf(old).Elem(), reflect.ValueOf(updated).Elem())
}

// diffOfWhole also counts a block as edited if only its hidden fields changed.
func diffOfWhole[Block any](d differ, old, updated *Block) *ObjectDiff {
	diff := diffOf(d, old, updated)
	if !deep.Equal(old, updated) {
		diff.Type = diff.Type.containing(DiffEdited)
	}
	return diff
}

// pairByName returns the old and the new block of each name, in order of name. One of a pair may be nil.
func pairByName[Block any](old, updated []*Block, name func(*Block) string) [][2]*Block {
	byName := map[string][2]*Block{}
	for side, blocks := range [][]*Block{old, updated} {
		for _, block := range blocks {
			pair := byName[name(block)]
			pair[side] = block
			byName[name(block)] = pair
		}
	}
	var pairs [][2]*Block
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pairs = append(pairs, byName[name])
	}
	return pairs
}

// containing returns the type of a diff once it has a part of another type.
func (t DiffType) containing(part DiffType) DiffType {
	if t == DiffNone && part != DiffNone {
		return DiffEdited
	}
	return t
}

// Annotate adds what each change does to allocations, and a plan's counts if
// there are any. The diff must come straight from DiffJobs.
func (d *JobDiff) Annotate(plan *PlanAnnotations) {
	for _, group := range d.TaskGroups {
		if plan != nil {
			group.Updates = updateCounts(plan.DesiredTGUpdates[group.Name])
		}
		for _, field := range group.Fields {
			if field.Name == "Count" {
				field.Annotations = countAnnotations(field)
			}
		}
		for _, task := range group.Tasks {
			task.Annotations = task.annotations(group.Type)
		}
	}
}

func updateCounts(u *DesiredUpdates) map[string]uint64 {
	if u == nil {
		return nil
	}
	counts := map[string]uint64{
		"ignore": u.Ignore, "create": u.Place, "migrate": u.Migrate, "destroy": u.Stop, "canary": u.Canary,
		"in-place update": u.InPlaceUpdate, "create/destroy update": u.DestructiveUpdate,
	}
	maps.DeleteFunc(counts, func(_ string, n uint64) bool { return n == 0 })
	return counts
}

func countAnnotations(count *FieldDiff) []string {
	// The side on which the group does not exist is empty, and counts as 0.
	old, _ := strconv.Atoi(count.Old)
	updated, _ := strconv.Atoi(count.New)
	switch {
	case updated > old:
		return []string{forcesCreate}
	case updated < old:
		return []string{forcesDestroy}
	}
	return nil
}

func (t *TaskDiff) annotations(group DiffType) []string {
	switch {
	case t.Type == DiffNone:
		return nil
	case group == DiffAdded:
		return []string{forcesCreate}
	case group == DiffDeleted:
		return []string{forcesDestroy}
	case t.destructive:
		return []string{forcesReplacement}
	}
	return []string{forcesInPlace}
}
