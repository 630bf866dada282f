// Package jobspec turns the text of a job into an [api.Job].
//
// It knows the language, not the rules of a good job: a jobspec that parses
// may still fail validation. The blocks and attributes are those that the api
// module's hcl tags declare; blocks.go holds every exception to that.
package jobspec

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/nomad/api"
)

// MaxSize is the most bytes that a jobspec or a variable file may have.
const MaxSize = 8 << 20

// File is a text, with the name that messages call it by.
type File struct {
	Name string
	Body []byte
}

// Source is a jobspec and all that its evaluation may draw on.
type Source struct {
	File
	Vars     []string // "name=value", from -var
	VarFiles []File
	Environ  []string // NOMAD_VAR_* are taken from it
	Lenient  bool     // tolerate values for undeclared variables
	Files    bool     // allow the functions that look at the file system
}

// Result is a parsed job.
type Result struct {
	Job        *api.Job
	Submission *api.JobSubmission // the source, for the server to keep
	Warnings   []string           // what was read but has no effect
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "variables"},
	{Type: "locals"},
	{Type: "job", LabelNames: []string{"name"}},
}}

// Parse evaluates a jobspec in HCL's native or JSON syntax. Its error is an
// [*Error]. Evaluation takes what time and memory the jobspec asks for, so an
// agent must use [ParseIsolated] instead.
func Parse(src Source) (*Result, error) {
	d := newDecoder(src.Files)
	var body hcl.Body
	if d.source, body = d.parseFile(src.File); body == nil {
		return nil, d.err()
	}
	content, diags := body.Content(fileSchema)
	d.add(diags)
	blocks := content.Blocks.ByType()

	submission := &api.JobSubmission{Source: string(d.source), Format: "hcl2"}
	variables := d.declareVariables(content.Blocks)
	submission.VariableFlags, submission.Variables = d.assignVariables(variables, src)
	if len(submission.VariableFlags) == 0 {
		submission.VariableFlags = nil
	}
	d.defineVariables(variables)
	d.defineLocals(blocks["locals"])

	job := new(api.Job)
	switch jobs := blocks["job"]; {
	case len(jobs) > 0:
		d.job(block{jobs[0], d.root}, job)
		for _, extra := range jobs[1:] {
			d.duplicateBlock(extra, jobs[0])
		}
	case !diags.HasErrors():
		detail := "A jobspec needs one job block."
		if strings.TrimSpace(submission.Source) == "" {
			detail = "The file is empty."
		}
		d.fail(startOf(src.Name), "Missing job block", "%s", detail)
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return &Result{Job: job, Submission: submission, Warnings: d.warnings()}, nil
}
