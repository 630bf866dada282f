package job

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/jobspec"
)

const (
	downloadWait = time.Minute
	pathHelp     = "The path is a file, an http or https URL, or - for standard input. A region or namespace in the job overrides the options."
)

// spec holds the flags that say how to read a jobspec.
type spec struct {
	json, strict   bool
	vars, varFiles []string
	vaultNamespace string
}

func (s *spec) declare(f *cmd.Flags) {
	f.BoolVar(&s.json, "json", false, "The jobspec is in the HTTP API's JSON form, as job inspect prints it.")
	f.BoolVar(&s.strict, "hcl2-strict", true, "Refuse values for variables that the jobspec does not declare.")
	f.StringsVar(&s.vars, "var", "Set a variable, as `name=value`.")
	f.StringsVar(&s.varFiles, "var-file", "Set variables from a `file`.")
	f.StringVar(&s.vaultNamespace, "vault-namespace", "", "Set the job's Vault `namespace`.")
}

// args gives the options that read the jobspec in the same way again.
func (s *spec) args() (args []string) {
	if s.json {
		args = append(args, "-json")
	}
	if !s.strict {
		args = append(args, "-hcl2-strict=false")
	}
	for _, v := range s.vars {
		args = append(args, "-var="+v)
	}
	for _, file := range s.varFiles {
		args = append(args, "-var-file="+file)
	}
	if s.vaultNamespace != "" {
		args = append(args, "-vault-namespace="+s.vaultNamespace)
	}
	return args
}

// load parses the jobspec at path, and points the client at the job's region and namespace.
func (s *spec) load(ctx context.Context, env *cmd.Env, path string) (*jobspec.Result, error) {
	if s.json && len(s.vars)+len(s.varFiles) > 0 {
		return nil, cmd.UsageError("A JSON job has no variables: -json cannot be used with -var or -var-file")
	}
	parsed, err := s.parse(ctx, env, path)
	if err != nil {
		return nil, fmt.Errorf("Error getting job struct: %w", err)
	}
	for _, warning := range parsed.Warnings {
		env.Err.Styled(cmd.Yellow, "Warning: %s", warning)
	}
	if s.vaultNamespace != "" {
		parsed.Job.VaultNamespace = &s.vaultNamespace
	}
	if region := cmd.Value(parsed.Job.Region); region != "" {
		env.Client.SetRegion(region)
	}
	if namespace := cmd.Value(parsed.Job.Namespace); namespace != "" {
		env.Client.SetNamespace(namespace)
	}
	return parsed, nil
}

func (s *spec) parse(ctx context.Context, env *cmd.Env, path string) (*jobspec.Result, error) {
	file, err := read(ctx, env, path)
	if err != nil {
		return nil, err
	}
	if s.json {
		return jobspec.ParseAPIJSON(file)
	}
	source := jobspec.Source{File: file, Vars: s.vars, Environ: os.Environ(), Lenient: !s.strict, Files: true}
	for _, path := range s.varFiles {
		file, err := read(ctx, env, path)
		if err != nil {
			return nil, err
		}
		source.VarFiles = append(source.VarFiles, file)
	}
	return jobspec.Parse(source)
}

// read stops just past the size limit, which the parser then reports.
func read(ctx context.Context, env *cmd.Env, path string) (jobspec.File, error) {
	var body io.ReadCloser
	var err error
	switch {
	case path == "-":
		path, body = "stdin", io.NopCloser(env.Raw.In)
	case strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://"):
		body, err = download(ctx, path)
	default:
		body, err = os.Open(path)
	}
	if err != nil {
		return jobspec.File{}, err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, jobspec.MaxSize+1))
	return jobspec.File{Name: path, Body: text}, err
}

func download(ctx context.Context, url string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: downloadWait}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	return response.Body, nil
}

func printWarnings(p *cmd.Printer, warnings string) {
	if warnings != "" {
		p.Styled(cmd.Yellow, "Job Warnings:\n%s\n", strings.TrimSpace(warnings))
	}
}

// nextLaunch says when a periodic job launches next. It is zero for other jobs, and if the schedule has run out.
func nextLaunch(job *api.Job, now time.Time) time.Time {
	if !job.IsPeriodic() || job.IsParameterized() {
		return time.Time{}
	}
	schedule := *job.Periodic
	schedule.Canonicalize()
	zone, err := schedule.GetLocation()
	if err != nil || !*schedule.Enabled {
		return time.Time{}
	}
	next, err := schedule.Next(now.In(zone))
	if err != nil {
		return time.Time{}
	}
	return next
}
