package jobspec

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

// In these helpers, " ; " stands for a line break.
func file(name, text string) File {
	return File{Name: name, Body: []byte(strings.ReplaceAll(text, " ; ", "\n"))}
}

func source(text string) Source { return Source{File: file("j.hcl", text)} }

func inJob(body string) string   { return `job "j" { ; ` + body + " ; }\n" }
func inGroup(body string) string { return inJob(`group "g" { ; ` + body + " ; }") }
func inTask(body string) string  { return inGroup(`task "t" { ; ` + body + " ; }") }

// inConfig makes expr the value of the key "v" of the first task's config.
func inConfig(expr string) string { return inTask("config { ; v = " + expr + " ; }") }

func mustParse(t *testing.T, src Source) *api.Job {
	t.Helper()
	result, err := Parse(src)
	must.NoError(t, err)
	return result.Job
}

func firstTask(job *api.Job) *api.Task { return job.TaskGroups[0].Tasks[0] }

func toJSON(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	must.NoError(t, err)
	return string(text)
}

var expressionCases = map[string]string{
	`"${attr.cpu.arch}-${ meta.x }"`:                      `"${attr.cpu.arch}-${ meta.x }"`,
	`[node.class, env["a.b"], meta.slot.0]`:               `["${node.class}","${env[\"a.b\"]}","${meta.slot.0}"]`,
	`"{\"port\":${NOMAD_PORT_x}}"`:                        `"{\"port\":${NOMAD_PORT_x}}"`,
	`"{ ${meta.x} }"`:                                     `"{ ${meta.x} }"`,
	`"$${A:-b} %%{x}"`:                                    `"${A:-b} %{x}"`,
	`upper("${meta.x}")`:                                  `"${META.X}"`,
	`try(meta.x, "unused")`:                               `"${meta.x}"`,
	`[[for x in ["a"] : "${x}${y}"], x]`:                  `[["a${y}"],"${x}"]`,
	`convert(["2", A == ""? 0 : 1], list(number))`:        `[2,1]`,
	`{ plain = 1, (meta.key) = null }`:                    `[{"${meta.key}":null,"plain":1}]`,
	`merge({ a = 1 })`:                                    `{"a":1}`,
	`[0.25, 9007199254740993, 1e30, []]`:                  `[0.25,9007199254740993,1e+30,[]]`,
	`[reverse("ab"), index(["a"], 0), coalesce("", "z")]`: `["ba","a",""]`,
	"<<-END\n  a ${B}\n    c\n  END":                      `"a ${B}\n  c\n"`,
}

func TestExpressions(t *testing.T) {
	for expr, want := range expressionCases {
		got := firstTask(mustParse(t, source(inConfig(expr)))).Config["v"]
		must.Eq(t, want, toJSON(t, got), must.Sprint(expr))
	}
}

// Each jobspec's JSON must hold the fragment.
var blockCases = map[string]string{
	"# CR alone\rjob \"j\" {\r}\r":                                                                     `"ID":"j"`,
	inJob(`id = "i"`):                                                                                  `"ID":"i","Name":"j"`,
	inJob(`group "g" {} ; task "loose" {}`):                                                            `"TaskGroups":[{"Name":"loose"`,
	inJob(`meta = { "a.b" = 0.50 }`):                                                                   `"Meta":{"a.b":"0.5"}`,
	inJob(`periodic { crons = ["@daily"] }`):                                                           `"SpecType":"cron"`,
	inJob(`constraint { value = true }`):                                                               `"RTarget":"true","Operand":"="`,
	inJob(`constraint { set_contains_any = "a" }`):                                                     `"RTarget":"a","Operand":"set_contains_any"`,
	inJob(`constraint { is_set = false }`):                                                             `"Operand":"is_not_set"`,
	inJob(`constraint { distinct_hosts = true }`):                                                      `"RTarget":"true","Operand":"distinct_hosts"`,
	inJob(`constraint { distinct_property = meta.rack }`):                                              `"LTarget":"${meta.rack}","RTarget":"","Operand":"distinct_property"`,
	inJob(`affinity { semver = "1" }`):                                                                 `"RTarget":"1","Operand":"semver"`,
	inGroup(`count = "3"`):                                                                             `"Count":3`,
	inGroup(`network { ; port "a" {} ; port "b" { static = 1 } ; }`):                                   `"ReservedPorts":[{"Label":"b"`,
	inGroup(`volume "v" { type = "a" } ; volume "v" { type = "b" }`):                                   `"Name":"v","Type":"b"`,
	inGroup(`scaling { max = 1 }`):                                                                     `"Type":"horizontal"`,
	inTask(`scaling "mem" {}`):                                                                         `"Type":"vertical_mem"`,
	inTask(`kill_timeout = 7`):                                                                         `"KillTimeout":7,`,
	inTask(`template { perms = 0600 }`):                                                                `"Splay":5000000000,"Perms":"600"`,
	inTask(`identity { name = "x" } ; identity { name = "default" }`):                                  `"Identity":{"Name":"default"`,
	inTask(`config { ; n = null ; b "x" "y" { n = null } ; b {} ; }`):                                  `"Config":{"b":[{"x":[{"y":[{"n":null}]}]},{}]}`,
	inTask(`config { ; dynamic "m" { x = m.value } ; }`):                                               `{"dynamic":[{"m":[{"x":"${m.value}"}]}]}`,
	`{"job":{"j":{"meta":{"${k}":"\u00e9\"${ env[\"a\"] }"}}}}`:                                        `"Meta":{"${k}":"é\"${ env[\"a\"] }"}`,
	`{"job":{"j":{"task":{"t":{"config":{"o":{"l":[1,"${a}"]}}}}}}}`:                                   `"Config":{"o":{"l":[1,"${a}"]}}`,
	`locals { a = local.b } ; locals { b = "x" } ; ` + inJob(`name = local.a`):                         `"Name":"x"`,
	`locals { ; a = local.b ; b = local[local.k] ; k = "z" ; z = "x" ; } ; ` + inJob(`name = local.a`): `"Name":"x"`,
	`{"variable":{"v":{"type":"list(string)","default":[1]}},"job":{"j":{"datacenters":"${var.v}"}}}`:  `"Datacenters":["1"]`,
}

func TestBlocks(t *testing.T) {
	for spec, want := range blockCases {
		must.StrContains(t, toJSON(t, mustParse(t, source(spec))), want, must.Sprint(spec))
	}
}

func TestTasksInheritVaultAndSecrets(t *testing.T) {
	job := mustParse(t, source(inJob(`vault { role = "job" } ; secret "job" {} ; task "loose" {}
		group "g" { ; vault { role = "group" } ; secret "group" {}
			task "plain" {}
			task "own" { ; vault { role = "own" } ; secret "own" {} ; }
		}`)))
	var got []string
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			line := task.Vault.Role + ":"
			for _, secret := range task.Secrets {
				line += " " + secret.Name
			}
			got = append(got, line)
		}
	}
	must.Eq(t, []string{"job: job", "group: group job", "own: own group job"}, got)
}

func TestDynamicBlocksNestAndKeepTheirPlace(t *testing.T) {
	job := mustParse(t, source(inGroup(`task "first" {}
		dynamic "task" { ; for_each = { a = [1], b = [2] } ; iterator = t ; labels = [t.key]
			content {
				dynamic "env" { ; for_each = t.value ; content { V = "${t.key}${env.value}${meta.x}" } ; }
			}
		}
		task "last" { ; env { V = t.key } ; }`)))
	var got []string
	for _, task := range job.TaskGroups[0].Tasks {
		got = append(got, task.Name+"="+task.Env["V"])
	}
	must.Eq(t, []string{"first=", "a=a1${meta.x}", "b=b2${meta.x}", "last=${t.key}"}, got)
}

// Each jobspec has one mistake, and must get one message.
var mistakeCases = map[string]string{
	``:                                                         "j.hcl:1,1-2: Missing job block",
	inJob("") + inJob(""):                                      "j.hcl:4,1-8: Duplicate job block",
	inJob(`a = = 1`):                                           "j.hcl:2,",
	inJob(`name = var.colour`):                                 "colour",
	inJob(`affinity { weight = 200 }`):                         "between -128 and 127",
	inJob(`meta = { a.b = 1 }`):                                "Ambiguous attribute key",
	inGroup(`count = meta.size`):                               `"count": a number is required`,
	inGroup(`scaling {}`):                                      `needs "max"`,
	inTask(`scaling "disk" {}`):                                `"cpu" or "mem"`,
	inTask(`lifecycle {}`):                                     `"hook" is required`,
	inTask(`kill_timeout = "1d"`):                              "duration",
	inTask(`kill_timeout = null`):                              "duration",
	inTask(`env = {} ; env {}`):                                "both an attribute and a block",
	inTask(`env { A = null }`):                                 "null",
	inTask(`logs {} ; logs {}`):                                "Duplicate logs block",
	inConfig(`1 / 0`):                                          "too large",
	inConfig(`indent(-1, "a\nb")`):                             `"indent" failed`,
	inConfig(`file("x")`):                                      "filesystem function disabled",
	`variable "a" {} ; ` + inJob(`priority = var.a + 1`):       "Unset variable",
	`variable "a" { default = meta.x } ; ` + inJob(""):         "Variables not allowed",
	`variables { a = 1 } ; variables { a = 2 } ; ` + inJob(""): "Duplicate variable",
	`locals { ; a = local.b ; b = local.a ; } ; ` + inJob(`name = local.b`): "depends on itself",
	inJob(`dynamic "nothing" {}`):                                           `"nothing" are not expected`,
	inJob(`dynamic "group" { ; for_each = 1 ; content {} ; }`):              "for_each",
	inJob(`dynamic "group" { ; for_each = [1, 2] ; content {} ; }`):         "Wrong number of labels",
	inJob(`dynamic "spread" { ; for_each = [1, 2] ; content { a = 1 } ; }`): `"a" is not expected`,
	"{\"job\":\n{\"\xe9\":{}}}":                                             "j.hcl:2,3-4: Invalid character encoding",
	"j\x00o\x00b\x00":                                                       "UTF-16",
	`variable "n" { ; default = 2 ; validation { ; condition = var.n > 2 ; error_message = "Too few." ; } ; } ; ` + inJob(""): "Too few.",
}

func problems(t *testing.T, err error) []string {
	t.Helper()
	mistake, ok := errors.AsType[*Error](err)
	must.True(t, ok, must.Sprintf("got %v", err))
	return mistake.Problems
}

func TestMistakes(t *testing.T) {
	for spec, want := range mistakeCases {
		_, err := Parse(source(spec))
		must.ErrorContains(t, err, want, must.Sprint(spec))
		must.Len(t, 1, problems(t, err))
		must.StrNotContains(t, err.Error(), "\n")
	}
}

func TestAllMistakesAreReportedInOrder(t *testing.T) {
	_, err := Parse(source(inJob(`update { canary = "x" } ; colour = 1 ; priority = []`) + `variable "a" {}`))
	var lines []string
	for _, problem := range problems(t, err) {
		line, _, _ := strings.Cut(problem, ",")
		lines = append(lines, line)
	}
	must.Eq(t, []string{"j.hcl:2", "j.hcl:3", "j.hcl:4", "j.hcl:6"}, lines)
}

func TestVariablePrecedence(t *testing.T) {
	src := source(`variables { ; a = "default" ; b = "default" ; c = "default" ; d = "default" ; }
		variable "dcs" { type = list(string) }
		` + inJob(`name = "${var.a} ${var.b} ${var.c} ${var.d}" ; datacenters = var.dcs`))
	src.Environ = []string{"HOME=/", "NOMAD_VAR_b=env", "NOMAD_VAR_c=env", "NOMAD_VAR_spare=env"}
	src.VarFiles = []File{file("1", `c = "early" ; d = "file"`), file("2", `{"c": "file"}`)}
	src.Vars = []string{"d=x=${y}", `dcs=["p", 1]`}
	result, err := Parse(src)
	must.NoError(t, err)
	must.Eq(t, "default env file x=${y}", *result.Job.Name)
	must.Eq(t, []string{"p", "1"}, result.Job.Datacenters)
	must.Eq(t, &api.JobSubmission{
		Source: string(src.Body), Format: "hcl2",
		VariableFlags: map[string]string{"b": "env", "c": "env", "spare": "env", "d": "x=${y}", "dcs": `["p", 1]`},
		Variables:     "c = \"early\"\nd = \"file\"\n{\"c\": \"file\"}\n",
	}, result.Submission)

	src.Vars = append(src.Vars, "spare=1")
	_, err = Parse(src)
	must.ErrorContains(t, err, `Undefined variable; "spare"`)
	src.Lenient = true
	mustParse(t, src)
}

func TestFilesAreReadFromTheWorkingDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	must.NoError(t, os.WriteFile("a.txt", []byte("${raw}"), 0o600))
	src := Source{File: file("elsewhere/j.hcl", inJob(`name = file("a.txt")`)), Files: true}
	must.Eq(t, "${raw}", *mustParse(t, src).Name)
}

func TestWarnsOfTheRetiredKeysThatServersNeverSee(t *testing.T) {
	result, err := Parse(source(inGroup(`network { mbits = 1 } ; vault { policies = ["p"] }`)))
	must.NoError(t, err)
	must.Len(t, 1, result.Warnings)
	must.StrContains(t, result.Warnings[0], `j.hcl:4,9-17: Retired key; "policies"`)
}

func TestEncodings(t *testing.T) {
	wide := func(order binary.AppendByteOrder, text string) (body []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			body = order.AppendUint16(body, unit)
		}
		return body
	}
	for _, text := range []string{"job \"é😀\" {\r\n}\r\n", "\r\n{\"job\": {\"é😀\": {}}}"} {
		for _, body := range [][]byte{[]byte("\ufeff" + text), wide(binary.LittleEndian, text), wide(binary.BigEndian, text)} {
			result, err := Parse(Source{File: File{Body: body}})
			must.NoError(t, err)
			must.Eq(t, "é😀", *result.Job.ID)
			must.Eq(t, text, result.Submission.Source)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	src := source(everything())
	for b.Loop() {
		_, err := Parse(src)
		must.NoError(b, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, cases := range []map[string]string{blockCases, mistakeCases, apiMistakeCases} {
		for spec := range cases {
			f.Add(source(spec).Body)
		}
	}
	for expr := range expressionCases {
		f.Add(source(inConfig(expr)).Body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		check := func(result *Result, err error) {
			if err != nil {
				must.SliceNotEmpty(t, problems(t, err))
				return
			}
			must.StrHasPrefix(t, "{", toJSON(t, result.Job))
		}
		check(Parse(Source{File: File{Body: body}}))
		check(ParseAPIJSON(File{Body: body}))
	})
}
