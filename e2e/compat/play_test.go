package compat

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"

	"github.com/drover-sched/drover/e2e/harness"
)

const patience = 30 * time.Second

// answer is the outcome of a request or a command. Other steps have none.
type answer struct {
	Step   string      // for whoever reads a recording
	Code   int         `json:",omitempty"` // the status, or the exit code
	Header http.Header `json:",omitempty"`
	Body   string      `json:",omitempty"` // or the standard output
	Stderr string      `json:",omitempty"`
}

// player takes one agent through the scenario.
type player struct {
	t      *testing.T
	agent  *harness.Agent
	names  map[string]string
	header http.Header // for the next request
	last   string      // the body that keep reads
}

func play(t *testing.T, binary string, steps []step) recording {
	a := harness.New(t, harness.Options{Server: true, Client: true, Binary: binary, CLI: binary, Config: readFile(t, "agent.hcl")})
	a.Name = "one"
	p := &player{t: t, agent: a, header: http.Header{}, names: map[string]string{
		"nobody": "", "dir": a.Dir, "http": a.HTTPAddr, "rpc": a.RPCAddr, "serf": a.SerfAddr,
	}}
	names, err := fs.Glob(files, "*")
	must.NoError(t, err)
	for _, name := range names {
		a.WriteFile(name, readFile(t, name))
	}
	a.Launch()
	harness.Eventually(t, "there is a leader", func() error {
		_, err := a.API.Status().Leader()
		return err
	})
	answers := make([]answer, len(steps))
	for i, s := range steps {
		answers[i], err = p.take(s.text)
		answers[i].Step = s.text
		if err != nil {
			t.Errorf("%s: %s: %v", s.place, s.text, err)
		}
	}
	return recording{Names: p.names, Answers: answers}
}

var namePattern = regexp.MustCompile(`<\w+>`)

func (p *player) expand(text string) string {
	return namePattern.ReplaceAllStringFunc(text, func(name string) string { return p.value(strings.Trim(name, "<>")) })
}

func (p *player) value(name string) string {
	value, known := p.names[name]
	test.True(p.t, known, test.Sprintf("nothing is named %q", name))
	return value
}

func (p *player) take(text string) (got answer, err error) {
	switch verb, object, rest := cut(p.expand(text)); verb {
	case http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete, http.MethodOptions:
		if name, ok := strings.CutPrefix(rest, "@"); ok {
			rest = p.expand(readFile(p.t, name))
		}
		return p.request(verb, object, rest, io.ReadAll)
	case "STREAM":
		return p.request(http.MethodGet, object, "", firstFrame)
	case "SOCKET":
		return p.socket(object)
	case "nomad":
		return p.command(words(object + " " + rest)), nil
	case "header":
		p.header.Set(object, rest)
	case "as":
		p.agent.UseToken(p.value(object))
	case "keep":
		err = p.keep(object, pick(p.last, rest))
	case "await":
		field, want, _ := strings.Cut(rest, " ")
		err = p.await(object, field, want)
	default:
		err = fmt.Errorf("unknown verb %q", verb)
	}
	return got, err
}

func (p *player) keep(name, value string) error {
	if _, taken := p.names[name]; taken || value == "" {
		return fmt.Errorf("the name is taken, or the field is not in %.300s", p.last)
	}
	if p.names[name] = value; isUUID(value) {
		p.names[name+"8"] = value[:8]
	}
	return nil
}

func (p *player) await(path, field, want string) error {
	return wait.InitialSuccess(wait.Timeout(patience), wait.Gap(100*time.Millisecond), wait.ErrorFunc(func() error {
		got, err := p.request(http.MethodGet, path, "", io.ReadAll)
		if value := pick(got.Body, field); err == nil && (got.Code != http.StatusOK || value != want) {
			err = fmt.Errorf("the status is %d, and the value %q", got.Code, value)
		}
		return err
	})).Run()
}

// headers returns those of the next request.
func (p *player) headers() http.Header {
	header := p.header
	p.header = http.Header{}
	if p.agent.Token != "" {
		header.Set("X-Nomad-Token", p.agent.Token)
	}
	return header
}

// verbatim neither follows redirects nor asks for compression.
var verbatim = &http.Transport{DisableCompression: true, DisableKeepAlives: true}

func (p *player) request(method, path, body string, read func(io.Reader) ([]byte, error)) (answer, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, p.agent.URL(path), strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	req.Header = p.headers()
	resp, err := verbatim.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	content := resp.Body
	if resp.Header.Get("Content-Encoding") == "gzip" {
		if content, err = gzip.NewReader(content); err != nil {
			return answer{}, err
		}
	}
	text, err := read(content)
	if p.last = string(text); !utf8.Valid(text) || slices.Contains(text, 0) {
		p.last = "<binary>"
	}
	return answer{Code: resp.StatusCode, Header: resp.Header, Body: p.last}, err
}

// firstFrame reads the first JSON value that is not a heartbeat.
func firstFrame(stream io.Reader) ([]byte, error) {
	for frames := json.NewDecoder(stream); ; {
		var frame json.RawMessage
		if err := frames.Decode(&frame); err != nil || string(frame) != "{}" {
			return frame, err
		}
	}
}

// socket answers with the frames that carry output, and the last. Those that close a stream race with it.
func (p *player) socket(path string) (answer, error) {
	conn, resp, err := websocket.DefaultDialer.Dial("ws://"+p.agent.HTTPAddr+path, p.headers())
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	defer conn.Close()
	var frames []string
	err = errors.Join(conn.SetReadDeadline(time.Now().Add(patience)), conn.WriteMessage(websocket.TextMessage, []byte(`{"stdin":{"close":true}}`)))
	for exited := false; err == nil && !exited; {
		var frame []byte
		if _, frame, err = conn.ReadMessage(); pick(string(frame), "exited") == "true" {
			exited = true
		}
		if exited || pick(string(frame), "stdout.data") != "" {
			frames = append(frames, string(frame))
		}
	}
	return answer{Code: resp.StatusCode, Body: "[" + strings.Join(frames, ",") + "]"}, err
}

func (p *player) command(args []string) answer {
	input := ""
	if i := slices.Index(args, "<"); i >= 0 {
		args, input = args[:i], p.expand(readFile(p.t, args[i+1]))
	}
	c := p.agent.Pipe(input, args...)
	got := answer{Code: c.Wait(), Body: c.Stdout(), Stderr: c.Stderr()}
	p.last = got.Body
	return got
}

// pick returns a field of a JSON text. Several values are sorted, and joined by commas.
func pick(text, field string) string {
	document, _ := decode(text)
	values := []any{document}
	for key := range strings.SplitSeq(field, ".") {
		var next []any
		for _, value := range values {
			switch value := value.(type) {
			case map[string]any:
				next = append(next, value[key])
			case []any:
				if i, err := strconv.Atoi(key); err == nil && i < len(value) {
					next = append(next, value[i])
				} else if key == "*" {
					next = append(next, value...)
				}
			}
		}
		values = next
	}
	var texts []string
	for _, value := range values {
		if value != nil {
			texts = append(texts, fmt.Sprint(value))
		}
	}
	slices.Sort(texts)
	return strings.Join(texts, ",")
}

// decode reads a text that is one JSON value.
func decode(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid([]byte(text)) && decoder.Decode(&value) == nil
	return value, ok
}
