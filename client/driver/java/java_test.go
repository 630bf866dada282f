package java

import (
	"testing"

	"github.com/shoenig/test/must"
)

func TestParseVersion(t *testing.T) {
	must.Eq(t, map[string]string{"driver.java.version": "17.0.15", "driver.java.runtime": "A Runtime", "driver.java.vm": "A VM"},
		parseVersion("Picked up JAVA_TOOL_OPTIONS: -Da=b\nopenjdk version \"17.0.15\" 2025-04-15\r\nA Runtime\r\nA VM\r\n"))
	must.MapEmpty(t, parseVersion("no such thing"))
}

func TestArguments(t *testing.T) {
	task := taskConfig{Class: "Main", ClassPath: "local", JVMOptions: []string{"-Xmx8m"}, Args: []string{"-v"}}
	must.Eq(t, []string{"-Xmx8m", "-cp", "local", "Main", "-v"}, task.arguments())
}

func TestRefusals(t *testing.T) {
	_, err := decode(map[string]any{"args": []any{"x"}})
	must.ErrorContains(t, err, "jar_path or class")
	_, err = decode(map[string]any{"class": "Main", "command": "sh"})
	must.ErrorContains(t, err, `"command"`)
}
