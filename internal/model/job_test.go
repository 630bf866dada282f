package model_test

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

// submit returns a small job with JSON members added to the job, its group or its task.
func submit(t *testing.T, level, members string) *api.Job {
	t.Helper()
	job := modeltest.APIJob(model.JobTypeService)
	job.ID = new("j")
	target := map[string]any{"job": job, "group": job.TaskGroups[0], "task": job.TaskGroups[0].Tasks[0]}[level]
	must.NoError(t, json.Unmarshal([]byte("{"+members+"}"), target))
	return job
}

func TestNullElementsAreNamed(t *testing.T) {
	_, err := model.JobFromAPI(submit(t, "task", `"Templates": [null]`))
	must.EqError(t, err, "Job.TaskGroups[0].Tasks[0].Templates[0] must not be null")
	job := &model.Job{TaskGroups: []*model.TaskGroup{{Volumes: map[string]*model.VolumeRequest{"v": nil}}}}
	must.EqError(t, job.Normalize(), `Job.TaskGroups[0].Volumes["v"] must not be null`)
}

func TestNormalizeCompletesABareJob(t *testing.T) {
	job := &model.Job{Region: "r", ID: "j", Name: "j", Type: model.JobTypeBatch,
		TaskGroups: []*model.TaskGroup{{Name: "g", Tasks: []*model.Task{{Name: "t", Driver: "exec"}}}}}
	must.NoError(t, job.Normalize())
	must.NoError(t, job.Validate())
	must.Eq(t, 3, job.TaskGroups[0].Tasks[0].RestartPolicy.Attempts)
}

func TestAGatewayNeedsNoTaskOfItsOwn(t *testing.T) {
	job := modeltest.Resolve(submit(t, "group", `"Services": [{"Name": "edge", "Connect": {"Gateway": {"Mesh": {}}}}]`))
	job.TaskGroups[0].Tasks = nil
	must.NoError(t, job.Validate())
	must.SliceNotEmpty(t, job.Unsupported())
	job.TaskGroups[0].Services = nil
	must.ErrorContains(t, job.Validate(), "Missing tasks")
}

func TestAJobReadBackIsTheSameSpec(t *testing.T) {
	job := modeltest.Resolve(submit(t, "group", `"Scaling": {"Max": 3}, "Services": [{"Provider": "nomad"}]`))
	must.Eq(t, "${attr.nomad.service_discovery} = true", job.TaskGroups[0].Constraints[0].String())
	job.TaskGroups[0].Scaling.ID = "given by a server"
	text, err := json.Marshal(job)
	must.NoError(t, err)
	var again api.Job
	must.NoError(t, json.Unmarshal(text, &again))
	must.True(t, job.SameSpec(modeltest.Resolve(&again)))
}

func TestValidate(t *testing.T) {
	for _, c := range [][3]string{
		{"job", `"ID": "a b", "Priority": 101`, "2 errors occurred:\n\t* Job ID contains a space\n\t* job priority must be"},
		{"group", `"Networks": [{"Mode": "cni/"}]`, `network mode must be "host", "bridge", "none" or "cni/<name>"; not "cni/"`},
		{"group", `"Networks": [{"Mode": "bridge", "CNI": {"Args": {"A": "b;"}}}]`, `invalid ';' character in CNI arg value "b;"`},
		{"group", `"Networks": [{}, {"Mode": "bridge"}]`, "only the first network"},
		{"job", `"Type": "batch", "Periodic": {"Specs": ["x"]}`, "Invalid cron spec"},
		{"job", `"Type": "batch", "Periodic": {"Specs": ["@daily"], "TimeZone": "Z/z"}`, "Invalid time zone"},
		{"job", `"Type": "batch", "Update": {"MaxParallel": 2}`, "does not allow update block"},
		{"job", `"Constraints": [{"LTarget": "${node.x}", "Operand": "is_set"}]`, "unsupported attribute"},
		{"job", `"Spreads": [{"Attribute": "a", "Weight": 0}]`, "positive weight"},
		{"group", `"Scaling": {"Min": 1}`, "maximum count must be specified"},
		{"group", `"ReschedulePolicy": {"Unlimited": false, "Attempts": 9, "Interval": 60000000000}`, "accommodate 9 attempts"},
		{"group", `"Networks": [{"ReservedPorts": [{"Label": "a", "Value": 1}, {"Label": "b", "Value": 1}]}]`, "already reserved"},
		{"task", `"Driver": ""`, "Task group web validation failed: 1 error occurred:\n\t* Task server validation failed"},
		{"task", `"Name": ".."`, "cannot be named"},
		{"task", `"DispatchPayload": {"File": "../../../x"}`, "escapes"},
		{"task", `"Services": [{"PortLabel": "nowhere"}]`, `"nowhere"`},
	} {
		job, err := model.JobFromAPI(submit(t, c[0], c[1]))
		must.NoError(t, err)
		must.NoError(t, job.Normalize())
		must.ErrorContains(t, job.Validate(), c[2])
	}
}

func TestWarningsAndUnsupported(t *testing.T) {
	plain := modeltest.ServiceJob()
	must.SliceEmpty(t, append(plain.Warnings(), plain.Unsupported()...))
	job := modeltest.Resolve(submit(t, "group", `"MaxClientDisconnect": 1, "Tasks": [{"Kind": "k"}]`))
	must.StrContains(t, model.FormatWarnings(job.Warnings()), "max_client_disconnect")
	must.Eq(t, []string{`kind (group "web", task "server")`}, job.Unsupported())
}

func TestPlansAgreeWithNeedsReplacement(t *testing.T) {
	old := modeltest.Resolve(submit(t, "job", ""))
	for members, replaces := range map[string]bool{
		`"Env": {"a": "b"}`: true, `"Meta": {"a": "b"}`: true, `"LogConfig": {"Disabled": true}`: true,
		`"Resources": {"CPU": 7}`: true, `"LogConfig": {"MaxFiles": 2}`: false, `"KillTimeout": 1`: false,
		`"Lifecycle": {"Hook": "prestart"}`: false, `"RestartPolicy": {"RenderTemplates": true}`: true,
	} {
		updated := modeltest.Resolve(submit(t, "task", members))
		must.Eq(t, replaces, model.NeedsReplacement(old, updated, modeltest.GroupName), must.Sprint(members))
		diff := model.DiffJobs(old, updated, true)
		diff.Annotate(nil)
		want := map[bool]string{true: "forces create/destroy update", false: "forces in-place update"}[replaces]
		must.Eq(t, []string{want}, diff.TaskGroups[0].Tasks[0].Annotations)
	}
}

func TestDiffJobs(t *testing.T) {
	old := modeltest.Resolve(submit(t, "job", ""))
	updated := modeltest.Resolve(submit(t, "task", `"Config": {"args": [1.5]}`))
	must.Eq(t, []*model.ObjectDiff{{
		Type: model.DiffEdited, Name: "Config",
		Fields: []*model.FieldDiff{{Type: model.DiffEdited, Name: "args[0]", Old: "3600", New: "1.5"}},
	}}, model.DiffJobs(old, updated, false).TaskGroups[0].Tasks[0].Objects)
	must.Eq(t, model.DiffNone, model.DiffJobs(old, old, true).Type)
	must.Eq(t, model.DiffAdded, model.DiffJobs(nil, old, true).Type)
	must.Eq(t, model.DiffDeleted, model.DiffJobs(old, nil, true).Type)
}
