package e2e

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const routeScript = "testdata/routes.txt"

// routeStep is a line of routeScript, which explains it.
type routeStep struct {
	open, varies       bool
	method, path, body string
	status             int
	pattern            string
}

var stepSyntax = regexp.MustCompile(`^(open )?(varies )?([A-Z]+) (\S+)(?: ([^=].*?))?(?: =>(?: (\d{3})(?: |$))? ?(.*))?$`)

// readSteps returns the steps before, within and after the part that is repeated.
func readSteps(t *testing.T) (parts [3][]routeStep) {
	script, err := os.ReadFile(routeScript)
	must.NoError(t, err)
	part := 0
	for line := range strings.SplitSeq(string(script), "\n") {
		switch m := stepSyntax.FindStringSubmatch(line); {
		case m != nil:
			status, err := strconv.Atoi(cmp.Or(m[6], "200"))
			must.NoError(t, err)
			parts[part] = append(parts[part], routeStep{m[1] != "", m[2] != "", m[3], m[4], m[5], status, m[7]})
		case line == "each" || line == "end":
			part++
		case line != "" && line[0] != '#':
			t.Fatalf("%s: cannot read %q", routeScript, line)
		}
	}
	return parts
}

// routeWalk sends steps to an agent, and holds its answers against the server's.
type routeWalk struct {
	t         *testing.T
	server    *harness.Agent
	variables map[string]string
}

func (w *routeWalk) expand(text string) string {
	return os.Expand(text, func(name string) string {
		must.MapContainsKey(w.t, w.variables, name)
		return w.variables[name]
	})
}

func (w *routeWalk) take(entry *harness.Agent, steps []routeStep) {
	for _, s := range steps {
		s.path, s.body, s.pattern = w.expand(s.path), w.expand(s.body), w.expand(s.pattern)
		what := fmt.Sprintf("%s %s through %s", s.method, s.path, entry.Name)
		if !s.open {
			token := entry.Token
			entry.UseToken("")
			_, err := w.send(entry, s)
			must.Error(w.t, err, must.Sprint(what, " needs no token"))
			entry.UseToken(token)
		}
		if s.method == http.MethodGet {
			harness.Eventually(w.t, what, func() error { return w.read(entry, s) })
		} else if _, err := w.send(entry, s); err != nil {
			w.t.Errorf("%s: %v", what, err)
		}
	}
}

// send returns the answer with its keys in order, if it is what the step expects.
func (w *routeWalk) send(entry *harness.Agent, s routeStep) (string, error) {
	status, body := entry.HTTP(s.method, s.path, s.body)
	if value, isJSON := decodeAnswer(body); isJSON {
		body = encodeJSON(w.t, value)
	}
	pattern := regexp.MustCompile(s.pattern)
	found := pattern.FindStringSubmatch(body)
	if status != s.status || found == nil {
		return "", fmt.Errorf("the answer is %d %.2000s", status, body)
	}
	for i, name := range pattern.SubexpNames() {
		w.variables[name] = found[i]
	}
	return body, nil
}

func (w *routeWalk) read(entry *harness.Agent, s routeStep) error {
	forwarded, err := w.send(entry, s)
	if err != nil || s.varies || s.status != http.StatusOK {
		return err
	}
	_, direct := w.server.HTTP(s.method, s.path, s.body)
	want, _ := decodeAnswer(direct)
	got, _ := decodeAnswer(forwarded)
	if found := differences("", want, got); len(found) > 0 {
		return fmt.Errorf("the server's answer differs: %s", strings.Join(found, "; "))
	}
	return nil
}

// decodeAnswer returns the text itself unless it is one JSON value.
func decodeAnswer(body string) (value any, isJSON bool) {
	if !json.Valid([]byte(body)) {
		return body, false
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err == nil
}

func encodeJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	must.NoError(t, err)
	return string(text)
}

// differences compares two JSON values, in which an empty value is as good as none.
func differences(path string, want, got any) (found []string) {
	wanted, have := members(want), members(got)
	if len(wanted)+len(have) == 0 {
		if isEmpty(want) && isEmpty(got) || scalar(want) == scalar(got) {
			return nil
		}
		return []string{fmt.Sprintf("%s is %v there and %v here", path, want, got)}
	}
	all := maps.Clone(wanted)
	maps.Copy(all, have)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		found = append(found, differences(path+"."+key, wanted[key], have[key])...)
	}
	return found
}

func members(value any) map[string]any {
	all := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		maps.Copy(all, value)
	case []any:
		for i, element := range value {
			all[strconv.Itoa(i)] = element
		}
	}
	return all
}

// scalar writes a whole number as Go does, without the ".0" that Nomad adds.
func scalar(value any) string {
	if number, ok := value.(json.Number); ok {
		return strings.TrimSuffix(string(number), ".0")
	}
	return fmt.Sprint(value)
}

func isEmpty(value any) bool {
	return slices.Contains([]string{"<nil>", "", "0", "false", "[]", "map[]", "0001-01-01T00:00:00Z"}, scalar(value))
}

func newRouteWalk(t *testing.T, server, ours, theirs *harness.Agent) *routeWalk {
	parameterized, periodic := harness.Batch("parameterized", "true"), harness.Batch("periodic", "true")
	parameterized.ParameterizedJob, periodic.Periodic = &api.ParameterizedJobConfig{}, yearly()
	w := &routeWalk{t: t, server: server, variables: map[string]string{
		"ours": nodeOf(t, ours).ID, "theirs": nodeOf(t, theirs).ID,
		"unknown": "11111111-1111-1111-1111-111111111111", "dir": t.TempDir(), "serverdir": server.Dir,
		"parameterized": encodeJSON(t, parameterized), "periodic": encodeJSON(t, periodic),
		"sticky": encodeJSON(t, withVolume(harness.Service("sticky", "exec sleep 600"), api.VolumeRequest{Source: "made", Sticky: true})),
	}}
	w.addLogin()
	spec, err := os.ReadFile("testdata/routes.nomad.hcl")
	must.NoError(t, err)
	for _, version := range []string{"1", "2"} {
		var request struct{ Job json.RawMessage }
		output := server.Pipe(string(spec), "job", "run", "-output", "-var", "version="+version, "-").Expect(0).Stdout()
		must.NoError(t, json.Unmarshal([]byte(output), &request))
		w.variables["web"+version] = string(request.Job)
	}
	return w
}

// addLogin sets $jwt to a token to log in with, and $pem to the key that verifies it.
func (w *routeWalk) addLogin() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must.NoError(w.t, err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	must.NoError(w.t, err)
	w.variables["pem"] = encodeJSON(w.t, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	must.NoError(w.t, err)
	w.variables["jwt"], err = jwt.Signed(signer).Claims(jwt.Claims{Audience: jwt.Audience{"walk"}, IssuedAt: jwt.NewNumericDate(time.Now()),
		Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour))}).Serialize()
	must.NoError(w.t, err)
}

// walkRoutes has a client of each kind under a server, and asks the one that is not of the server's kind.
func walkRoutes(t *testing.T, serverBinary string) {
	const logged = "log_file = \"./own.log\"\n"
	blank := filepath.Join(t.TempDir(), "blank")
	must.NoError(t, os.WriteFile(blank, []byte("# none\n"), 0o644))
	for _, shown := range []string{"/etc/hosts", "/etc/resolv.conf"} { // by /v1/agent/host; the mounts are this test's alone
		must.NoError(t, exec.Command("mount", "--bind", blank, shown).Run())
	}
	c := newSecureCluster(t, serverBinary, 1, logged+"server {\n oidc_issuer = \"https://issuer.invalid\"\n}\n")
	// Nothing listens there, so the command line cannot take a short cut to a node.
	const hidden = logged + "advertise {\n http = \"127.0.0.1:1\"\n}\n"
	server, ours, theirs := c.servers[0], c.addClient("", hidden), c.addClient(harness.Stock(t), hidden)
	stranger, bystander := theirs, ours
	if serverBinary != "" {
		stranger, bystander = ours, theirs
	}
	w, steps := newRouteWalk(t, server, ours, theirs), readSteps(t)
	w.variables["bystander"] = nodeOf(t, bystander).ID
	clients := map[string]*harness.Agent{w.variables["ours"]: ours, w.variables["theirs"]: theirs}

	w.take(stranger, steps[0])
	for _, alloc := range server.WaitForAllocs("web", "running", 2) {
		for i, entry := range []*harness.Agent{server, ours, theirs} {
			maps.Copy(w.variables, map[string]string{"alloc": alloc.ID, "node": alloc.NodeID, "entry": entry.Name, "round": strconv.Itoa(i + 1)})
			session := entry.Pipe("in\n", "alloc", "exec", "-t=false", alloc.ID, "/bin/sh", "-c", "cat; echo err >&2; exit 3").Expect(3)
			must.Eq(t, "in\nerr\n", session.Stdout()+session.Stderr())
			must.Eq(t, "hello\n", entry.Run("job", "action", "-t=false", "-job=web", "-alloc="+alloc.ID, "-task=task", "greet"))
			monitor := entry.Command("monitor", "-log-level=debug", "-node-id", alloc.NodeID)
			w.take(entry, steps[1])
			harness.WaitForText(t, "[DEBUG]", func() string {
				clients[alloc.NodeID].HTTP(http.MethodGet, "/v1/agent/health", "") // which it logs
				return monitor.Stdout()
			})
			monitor.Signal(syscall.SIGINT)
		}
	}
	w.take(stranger, steps[2])

	events := followEvents(t, stranger.API, map[api.Topic][]string{api.TopicJob: {"last"}}, 1, nil)
	stranger.Run("operator", "snapshot", "save", "forwarded.snap")
	stranger.Register(harness.Batch("last", "true"))
	nextEvent(t, events, "JobRegistered")
	stranger.Run("operator", "snapshot", "restore", "forwarded.snap")
	w.take(stranger, []routeStep{{method: http.MethodGet, path: "/v1/job/last", status: http.StatusNotFound}})
}

func TestOurClientForwardsEveryRouteToNomad(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) { walkRoutes(t, harness.Stock(t)) })
}

func TestNomadsClientForwardsEveryRouteToUs(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) { walkRoutes(t, "") })
}

// notInTheScript matches the routes that an agent answers alone, and then those that need more than a line.
var notInTheScript = regexp.MustCompile(`^/debug/|^/v1/(metrics|agent/(self|health|servers|join|force-leave|keyring/.*|schedulers.*)` +
	`|acl/capabilities|agent/monitor|client/allocation/\{id\}/(exec|snapshot)|job/\{id\}/(action|why)|event/stream|operator/snapshot)$`)

func TestTheWalkLeavesOutNoRoute(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/http-api.md")
	must.NoError(t, err)
	parts := readSteps(t)
	steps := slices.Concat(parts[:]...)
	rows := regexp.MustCompile("(?m)^\\| ([A-Za-z, ]+) \\| `(/[^`]+)`").FindAllStringSubmatch(string(manual), -1)
	must.SliceNotEmpty(t, rows)
	for _, row := range rows {
		route := regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(row[2], "[^?]+") + `(\?|$)`)
		for method := range strings.SplitSeq(row[1], ", ") {
			walks := func(s routeStep) bool {
				return (method == strings.Replace(s.method, "POST", "PUT", 1) || method == "Any") && route.MatchString(s.path)
			}
			if !notInTheScript.MatchString(row[2]) && !slices.ContainsFunc(steps, walks) {
				t.Errorf("%s lacks %s %s", routeScript, method, row[2])
			}
		}
	}
}
