package operator

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

const tokenHeader = "X-Nomad-Token"

var apiCommand = cmd.Command{
	Name:     "operator api",
	Synopsis: "Send a request to the HTTP API",
	Usage:    "<path>",
	Help: `The request has the address, token, region, namespace and TLS settings of any other command. The path starts with /, or is a whole URL, whose scheme may be left out. Standard input, unless it is a terminal, is the body.

The body of the answer is printed, and the exit code is 0, whatever its status.

    nomad operator api /v1/jobs
    echo '{"EvalOptions": {"ForceReschedule": true}}' | nomad operator api /v1/job/example/evaluate`,
	Args: cmd.Args{Min: 1, Max: 1},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := apiCall{header: http.Header{}}
		f.StringVar(&c.method, "X", "", "The HTTP `method`. Default: POST if there is a body, and otherwise GET.")
		f.Func("H", "Add a `header`, as 'Name: value'. It overrides one that the command would set. May be repeated.", c.addHeader)
		f.StringVar(&c.filter, "filter", "", "List only what matches the `expression`.")
		f.BoolVar(&c.dryRun, "dryrun", false, "Print a curl command that does the same, and send nothing. Secrets from the environment appear as their variables.")
		f.BoolVar(&c.verbose, "verbose", false, "Print the headers of the request and the answer on standard error.")
		return c.run
	},
}

type apiCall struct {
	method, filter  string
	header          http.Header
	dryRun, verbose bool
}

func (c *apiCall) addHeader(text string) error {
	name, value, ok := strings.Cut(text, ":")
	if !ok {
		return errors.New("a header must have the form 'Name: value'")
	}
	c.header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	return nil
}

func (c *apiCall) run(ctx context.Context, env *cmd.Env, args []string) error {
	request, err := c.request(ctx, env, args[0])
	if err != nil {
		return fmt.Errorf("Error making request: %w", err)
	}
	if c.dryRun {
		return env.Document(c.curl(request, env.Config) + "\n")
	}
	if auth := env.Config.HttpAuth; auth != nil && request.Header.Get("Authorization") == "" {
		request.SetBasicAuth(auth.Username, auth.Password)
	}
	c.trace(env, ">", request.Method+" "+request.URL.RequestURI()+" "+request.Proto, request.Header)
	response, err := env.Client.Raw().Do(request)
	if err != nil {
		return fmt.Errorf("Error performing request: %w", err)
	}
	defer response.Body.Close()
	c.trace(env, "<", response.Proto+" "+response.Status, response.Header)
	if _, err := io.Copy(env.Raw.Out, response.Body); err != nil {
		return fmt.Errorf("Error reading response: %w", err)
	}
	return nil
}

func (c *apiCall) request(ctx context.Context, env *cmd.Env, path string) (*http.Request, error) {
	target, err := resolve(path, env.Config)
	if err != nil {
		return nil, err
	}
	query := target.Query()
	for name, value := range view.Sorted(map[string]string{"region": env.Config.Region, "namespace": env.Config.Namespace, "filter": c.filter}) {
		if value != "" && !query.Has(name) {
			target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+name+"="+url.QueryEscape(value), "&")
		}
	}

	method, body := http.MethodGet, io.Reader(nil)
	if !env.Interactive() {
		input := bufio.NewReader(env.Raw.In)
		if _, err := input.Peek(1); err == nil {
			method, body = http.MethodPost, input
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(c.method, method), target.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = c.header, cmp.Or(c.header.Get("Host"), request.Host)
	if env.Config.SecretID != "" && c.header.Get(tokenHeader) == "" {
		request.Header.Set(tokenHeader, env.Config.SecretID)
	}
	return request, nil
}

// resolve completes a path to a URL.
func resolve(path string, config *api.Config) (*url.URL, error) {
	agent := config.URL()
	switch {
	case strings.HasPrefix(path, "http://"), strings.HasPrefix(path, "https://"):
	case strings.HasPrefix(path, "/") && agent.Scheme == "unix":
		path = "http://127.0.0.1" + path // the client dials the socket, whatever the host
	case strings.HasPrefix(path, "/"):
		path = strings.TrimSuffix(agent.String(), "/") + path
	case agent.Scheme == "https" || len(tlsOptions(config.TLSConfig)) > 0:
		path = "https://" + path
	default:
		path = "http://" + path
	}
	return url.Parse(path)
}

func (c *apiCall) trace(env *cmd.Env, mark, firstLine string, header http.Header) {
	if !c.verbose {
		return
	}
	env.Err.Printf("%s %s", mark, firstLine)
	for name, values := range view.Sorted(header) {
		if name == tokenHeader || name == "Authorization" {
			values = []string{"(hidden)"}
		}
		env.Err.Printf("%s %s: %s", mark, name, strings.Join(values, ", "))
	}
}

// curl returns the shell command that sends the same request.
func (c *apiCall) curl(request *http.Request, config *api.Config) string {
	lines := []string{"curl"}
	addIf := func(wanted bool, line string) {
		if wanted {
			lines = append(lines, line)
		}
	}
	addIf(c.verbose, "--verbose")
	addIf(c.method != "" || request.Body != nil, cmd.ShellWords("-X", request.Method))
	addIf(request.Body != nil, "--data-binary @-")
	addIf(config.URL().Scheme == "unix", cmd.ShellWords("--unix-socket", config.URL().Path))
	lines = append(lines, tlsOptions(config.TLSConfig)...)
	for name, values := range view.Sorted(request.Header) {
		for _, value := range values {
			fromEnv := name == tokenHeader && value == os.Getenv("NOMAD_TOKEN")
			addIf(fromEnv, `-H "`+tokenHeader+`: ${NOMAD_TOKEN}"`)
			addIf(!fromEnv, cmd.ShellWords("-H", name+": "+value))
		}
	}
	addIf(config.HttpAuth != nil, `-u "$NOMAD_HTTP_AUTH"`)

	target := *request.URL
	if name := config.TLSConfig.TLSServerName; name != "" {
		port := cmp.Or(target.Port(), "443")
		lines = append(lines, cmd.ShellWords("--connect-to", name+":"+port+":"+strings.TrimSuffix(target.Host, ":"+port)+":"+port))
		target.Host = name + ":" + port
	}
	return strings.Join(append(lines, cmd.ShellWords(target.String())), " \\\n  ")
}

// tlsOptions gives the TLS settings as options of curl.
func tlsOptions(tls *api.TLSConfig) (options []string) {
	if tls.Insecure {
		options = append(options, "--insecure")
	}
	for flag, path := range view.Sorted(map[string]string{"--cacert": tls.CACert, "--capath": tls.CAPath, "--cert": tls.ClientCert, "--key": tls.ClientKey}) {
		if path != "" {
			options = append(options, cmd.ShellWords(flag, path))
		}
	}
	return options
}
