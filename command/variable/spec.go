package variable

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	hclstrconv "github.com/hashicorp/hcl/hcl/strconv"
	"github.com/hashicorp/hcl/hcl/token"
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/jobspec"
)

// maxInputSize is well above the largest variable, however it is escaped.
const maxInputSize = 1 << 20

// input reads the variable that a command line describes.
type input struct {
	format    format
	flags     *cmd.Flags
	stdinUsed bool
}

func isSource(arg string) bool { return arg == "-" || strings.HasPrefix(arg, "@") }

// variable reads a path, a specification, or a path and then a specification. It returns the arguments that follow.
func (in *input) variable(env *cmd.Env, args []string) (v *api.Variable, rest []string, err error) {
	var path, namespace string
	if !isSource(args[0]) {
		path, args = strings.Trim(args[0], " /"), args[1:]
	}
	v = &api.Variable{}
	if len(args) > 0 && isSource(args[0]) {
		if v, err = in.spec(env, args[0]); err != nil {
			return nil, nil, fmt.Errorf("Error reading the variable specification: %w", err)
		}
		args = args[1:]
	}
	in.flags.Visit(func(given *flag.Flag) {
		if given.Name == "namespace" {
			namespace = env.Config.Namespace
		}
	})
	if differs(path, v.Path) || differs(namespace, v.Namespace) { // a copy: the index and lock are the original's
		v.ModifyIndex, v.Lock = 0, nil
	}
	if v.Path, v.Namespace = cmp.Or(path, v.Path), cmp.Or(namespace, v.Namespace); v.Path == "" {
		return nil, nil, cmd.UsageError("The variable needs a path, as an argument or in its specification")
	}
	return v, args, checkPath(v.Path)
}

func differs(a, b string) bool { return a != "" && b != "" && a != b }

// read returns what "-" or "@file" stands for.
func (in *input) read(env *cmd.Env, source string) ([]byte, error) {
	from := env.Raw.In
	if name, isFile := strings.CutPrefix(source, "@"); isFile {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	} else if in.stdinUsed {
		return nil, errors.New("standard input can be read only once")
	} else {
		in.stdinUsed = true
	}
	data, err := io.ReadAll(io.LimitReader(from, maxInputSize+1))
	if len(data) > maxInputSize {
		return nil, fmt.Errorf("%s is too large: variables are limited to 64KiB in total size", source)
	}
	return data, err
}

func (in *input) spec(env *cmd.Env, source string) (*api.Variable, error) {
	data, err := in.read(env, source)
	if err != nil {
		return nil, err
	}
	text, err := jobspec.Text(jobspec.File{Name: strings.TrimPrefix(source, "@"), Body: data})
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8 text")
	}
	if cmp.Or(in.format, format(strings.ToLower(strings.TrimPrefix(filepath.Ext(source), ".")))) == asHCL {
		return parseHCL(text)
	}
	v := &api.Variable{}
	if err := json.Unmarshal(text, v); err != nil {
		return nil, fmt.Errorf("as JSON (for HCL, pass -in=hcl): %w", err)
	}
	return v, nil
}

// parseHCL reads the first version of HCL, in which nothing is interpolated.
func parseHCL(text []byte) (*api.Variable, error) {
	file, err := parser.Parse(text)
	if err != nil {
		return nil, err
	}
	v := &api.Variable{Items: api.VariableItems{}}
	err = eachField(file.Node, func(name string, value ast.Node) (err error) {
		switch name {
		case "namespace":
			v.Namespace, err = literal(value)
		case "path":
			v.Path, err = literal(value)
		case "modify_index":
			var digits string
			if digits, err = literal(value); err == nil {
				v.ModifyIndex, err = strconv.ParseUint(digits, 10, 64)
			}
		case "items":
			err = eachField(value, func(name string, value ast.Node) (err error) {
				v.Items[name], err = literal(value)
				return err
			})
		case "create_index", "create_time", "modify_time": // the servers set these
		default:
			err = errors.New("invalid key")
		}
		return err
	})
	return v, err
}

func eachField(node ast.Node, visit func(name string, value ast.Node) error) error {
	if object, ok := node.(*ast.ObjectType); ok {
		node = object.List
	}
	fields, ok := node.(*ast.ObjectList)
	if !ok {
		return errors.New("must be a block")
	}
	for _, field := range fields.Items {
		name, err := tokenText(field.Keys[0].Token)
		if err == nil && len(field.Keys) > 1 {
			err = errors.New("takes no label")
		}
		if err == nil {
			err = visit(name, field.Val)
		}
		if err != nil {
			return fmt.Errorf("line %d: %s: %w", field.Pos().Line, name, err)
		}
	}
	return nil
}

func literal(node ast.Node) (string, error) {
	value, ok := node.(*ast.LiteralType)
	if !ok {
		return "", errors.New("must be a string")
	}
	return tokenText(value.Token)
}

func tokenText(t token.Token) (text string, err error) {
	switch t.Type {
	case token.STRING:
		return hclstrconv.Unquote(t.Text)
	case token.HEREDOC:
		return t.Value().(string), nil
	default:
		return t.Text, nil
	}
}
