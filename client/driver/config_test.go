package driver

import (
	"encoding/json"
	"testing"

	"github.com/shoenig/test/must"
)

type (
	inner struct {
		Name string `config:"name"`
	}
	schema struct {
		One   inner          `config:"one"`
		Many  []inner        `config:"many"`
		Ports map[string]int `config:"ports"`
	}
)

func decodeJSON(t *testing.T, text string) (schema, error) {
	var block map[string]any
	must.NoError(t, json.Unmarshal([]byte(text), &block))
	return DecodeConfig[schema](block)
}

func TestBlocksAndObjectsReadAlike(t *testing.T) {
	want := schema{One: inner{"a"}, Many: []inner{{"b"}}, Ports: map[string]int{"x": 1, "y": 2}}
	for _, text := range []string{
		`{"one": {"name": "a"}, "many": {"name": "b"}, "ports": {"x": 1, "y": "2"}}`,
		`{"one": [{"name": "a"}], "many": [{"name": "b"}], "ports": [{"x": 1}, {"y": 2}]}`,
	} {
		got, err := decodeJSON(t, text)
		must.NoError(t, err)
		must.Eq(t, want, got)
	}
}

func TestFaultsInBlocksNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		`{"one": [{"title": "a"}]}`: `"one": no argument or block type is named "title"`,
		`{"one": [{}, {}]}`:         `"one": only one block is allowed, not 2`,
		`{"one": "a"}`:              `"one": a block is required`,
		`{"many": [{}, null]}`:      `"many": element 1: a block is required`,
		`{"ports": ["x"]}`:          `"ports": a map or a block is required`,
		`{"ports": {"x": null}}`:    `"ports": "x": a whole number is required`,
	} {
		_, err := decodeJSON(t, text)
		must.ErrorContains(t, err, want)
	}
}
