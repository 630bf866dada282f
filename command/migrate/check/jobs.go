package check

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

// job looks at the current version, and at the older ones that still run.
func (a *assessor) job(job *model.Job) []Finding {
	found := a.version(job)
	if !slices.ContainsFunc(found, func(f Finding) bool { return f.Blocks == Servers }) {
		found = append(found, resubmission(job)...)
	}
	current, running := slices.Clone(found), false
	var older []*model.Job
	for _, alloc := range a.byJob[job.Key()] {
		if alloc.Terminal() {
			continue
		}
		running = true
		if v := alloc.Job.Version; v != job.Version && !slices.ContainsFunc(older, func(j *model.Job) bool { return j.Version == v }) {
			older = append(older, alloc.Job)
		}
	}
	slices.SortFunc(older, func(a, b *model.Job) int { return int(a.Version) - int(b.Version) })
	for _, version := range older {
		for _, f := range a.version(version) {
			if !slices.Contains(current, f) {
				f.Message += fmt.Sprintf(" [in version %d, which still runs]", version.Version)
				found = append(found, f)
			}
		}
	}
	if !running && !nomadstate.MayRun(job) {
		return dormant(found, "the job is not running")
	}
	return found
}

func (a *assessor) version(job *model.Job) []Finding {
	var found []Finding
	for _, feature := range job.Unsupported() {
		found = append(found, Finding{KindFeature, Servers, "Drover does not support " + feature})
	}
	for _, group := range job.TaskGroups {
		found = append(found, a.group(job, group)...)
	}
	for _, rule := range job.UnreportedRules() {
		f := Finding{KindAttribute, NoStep, rule.Unreported()}
		if rule.Needed {
			f.Blocks = Clients
		}
		found = append(found, f)
	}
	return found
}

// group finds what would go wrong once a group was on a Drover client.
func (a *assessor) group(job *model.Job, group *model.TaskGroup) []Finding {
	key := groupOfVersion{job.Key(), job.CreateIndex, job.Version, group.Name}
	if found, ok := a.groups[key]; ok {
		return found
	}
	place := fmt.Sprintf("group %q", group.Name)
	found := a.references(place, job.Meta, group.Meta, group.Services, group.Networks)
	for _, task := range group.Tasks {
		place := fmt.Sprintf("%s, task %q", place, task.Name)
		if faults, ok := a.Drivers[task.Driver]; ok {
			for _, fault := range faults(task.Config) {
				found = append(found, Finding{KindDriverConfig, Clients, fmt.Sprintf("%s config (%s): %s", task.Driver, place, fault)})
			}
		} else {
			found = append(found, Finding{KindDriver, Clients, fmt.Sprintf("Drover does not have the driver %q (%s)", task.Driver, place)})
		}
		found = append(found, a.references(place, task.Config, task.Env, task.Meta, task.Services, task.Templates, task.Artifacts)...)
	}
	a.groups[key] = found
	return found
}

// attributeReference matches ${attr.x}, ${attr["x"]} and a template's env "attr.x", as they look in JSON.
var attributeReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\$\{\s*attr(?:\.|\[\\")|env\s+(?:\\"|` + "`" + `)attr\.)([\w.-]+)`)
})

// references finds the attributes that the blocks' texts take from the node, and would no longer get.
func (a *assessor) references(place string, blocks ...any) (found []Finding) {
	text, _ := json.Marshal(blocks) // they were decoded from JSON or msgpack
	for _, match := range attributeReference().FindAllSubmatch(text, -1) {
		if name := string(match[1]); !model.ClientsReport(name) && (a.known[name] || model.CloudAttribute(name)) {
			found = append(found, Finding{KindAttribute, Clients,
				fmt.Sprintf("reference to ${attr.%s} (%s): Drover's clients do not report this attribute", name, place)})
		}
	}
	return found
}

// resubmission finds where Drover's validation is stricter than that which the job has passed.
func resubmission(stored *model.Job) (found []Finding) {
	job := deep.Copy(stored)
	err := job.Normalize()
	if err == nil {
		_, err = job.Revives(true)
	}
	if err == nil {
		err = job.ValidateWithin(model.JobLimits{MaxPriority: math.MaxInt}) // the limits are settings, which stay
	}
	if err == nil {
		return nil
	}
	for _, problem := range model.ProblemsOf(err) {
		found = append(found, Finding{KindValidation, NoStep, "Drover would refuse the job if it were submitted again: " + strings.Join(strings.Fields(problem), " ")})
	}
	return found
}
