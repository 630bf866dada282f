// Package specfile reads and writes the small files that describe an object, such as a namespace or a node pool.
package specfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/jobspec"
)

// File is a specification whose syntax is sound.
type File struct {
	name string
	text []byte
}

// Bytes reads a file, or standard input for "-", that is no larger than a jobspec may be.
func Bytes(env *cmd.Env, path string) ([]byte, error) {
	in := env.Raw.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(in, jobspec.MaxSize+1))
	if len(text) > jobspec.MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, jobspec.MaxSize/cmd.MiB)
	}
	return text, err
}

// Read reads a file, or standard input for "-". It takes the encodings, and has the limits, of a jobspec.
func Read(env *cmd.Env, path string) (File, error) {
	text, err := Bytes(env, path)
	if path == "-" {
		path = "stdin"
	}
	if err == nil {
		text, err = jobspec.Format(jobspec.File{Name: path, Body: text})
	}
	return File{name: path, text: text}, err
}

// IsJSON reports whether the file is JSON, and not HCL.
func (f File) IsJSON() bool { return bytes.HasPrefix(bytes.TrimSpace(f.text), []byte("{")) }

// DecodeJSON fills in one of the api module's types.
func (f File) DecodeJSON(into any) error {
	if err := json.Unmarshal(f.text, into); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

// DecodeHCL fills in a struct with gohcl's tags, and refuses unknown keys.
// A meta block reads as if it were written meta = {...}.
func (f File) DecodeHCL(into any) error {
	file, diags := hclsyntax.ParseConfig(f.text, f.name, hcl.InitialPos)
	if !diags.HasErrors() {
		foldMeta(file.Body.(*hclsyntax.Body))
		diags = gohcl.DecodeBody(file.Body, nil, into)
	}
	return errors.Join(diags.Errs()...)
}

// foldMeta turns meta blocks into attributes. It leaves one that cannot be, for the decoder to refuse.
func foldMeta(body *hclsyntax.Body) {
	var kept hclsyntax.Blocks
	for _, block := range body.Blocks {
		if block.Type != "meta" || len(block.Labels) > 0 || len(block.Body.Blocks) > 0 || body.Attributes["meta"] != nil {
			foldMeta(block.Body)
			kept = append(kept, block)
			continue
		}
		object := &hclsyntax.ObjectConsExpr{SrcRange: block.Range(), OpenRange: block.OpenBraceRange}
		for name, attribute := range block.Body.Attributes {
			key := &hclsyntax.LiteralValueExpr{Val: cty.StringVal(name), SrcRange: attribute.NameRange}
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: attribute.Expr})
		}
		body.Attributes["meta"] = &hclsyntax.Attribute{Name: "meta", Expr: object, SrcRange: block.Range(), NameRange: block.TypeRange}
	}
	body.Blocks = kept
}

// Create writes a new file. Its error is fs.ErrExist if there is one already.
func Create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o660)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
