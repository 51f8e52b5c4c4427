// Command publish copies the models that the SDK's methods take and return from api.gen.go into package brock.
// As aliases of an internal package's types, they would show no fields in `go doc`.
// It runs in internal/api, through `go generate`.
package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"
)

// roots are published, with every type that their fields name.
var roots = []string{
	"Topic", "TopicSettings", "SkewReport", "ProduceResult", "IngestParams", "IngestResult",
	"Group", "TopicPartition", "SkippedRange", "PollRequest", "CommitRequest", "ResetRequest",
	"TransactionCommit", "TransactionResult", "Token", "Cluster", "Problem",
	"OpenTransaction", "Hook", "HookSettings", "Queue", "QueueSettings",
}

const header = `// Code generated from openapi.yaml by "make generate". DO NOT EDIT.

package brock

import (
	"encoding/json"

	"github.com/brocklog/brock/clients/go/internal/api"
)
`

type publisher struct {
	declarations map[string]*ast.GenDecl
	// values has the constants of each enumeration, as literals.
	values map[string][]string
	// queue has every type to publish, and grows as fields name more.
	queue []string
}

func main() {
	file, err := parser.ParseFile(token.NewFileSet(), "api.gen.go", nil, parser.ParseComments)
	if err != nil {
		log.Fatal(err)
	}
	p := newPublisher(file)
	out := bytes.NewBufferString(header)
	for i := 0; i < len(p.queue); i++ {
		p.write(out, p.queue[i])
	}
	source, err := format.Source(out.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("../../models.gen.go", source, 0o644); err != nil {
		log.Fatal(err)
	}
}

func newPublisher(file *ast.File) *publisher {
	p := &publisher{declarations: map[string]*ast.GenDecl{}, values: map[string][]string{}, queue: roots}
	for _, declaration := range file.Decls {
		group, ok := declaration.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				p.declarations[spec.Name.Name] = group
			case *ast.ValueSpec:
				if group.Tok == token.CONST && spec.Type != nil {
					enumeration := types.ExprString(spec.Type)
					p.values[enumeration] = append(p.values[enumeration], types.ExprString(spec.Values[0]))
				}
			}
		}
	}
	return p
}

func (p *publisher) write(out *bytes.Buffer, name string) {
	declaration := p.declarations[name]
	structure, ok := declaration.Specs[0].(*ast.TypeSpec).Type.(*ast.StructType)
	if !ok {
		// An enumeration stays an alias, so that a struct which holds one converts to its original.
		fmt.Fprintf(out, "\n// %s is a string: one of %s.\n", publicName(name), strings.Join(p.values[name], ", "))
		fmt.Fprintf(out, "type %s = api.%s\n", publicName(name), name)
		return
	}
	fmt.Fprintf(out, "\n%stype %s struct {\n", comment(declaration.Doc), name)
	for _, field := range structure.Fields.List {
		fmt.Fprintf(out, "%s%s %s %s\n", comment(field.Doc), field.Names[0], p.typeText(field.Type), field.Tag.Value)
	}
	fmt.Fprintln(out, "}")
}

// typeText spells a field's type for package brock, and queues the types that it names.
func (p *publisher) typeText(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.StarExpr:
		return "*" + p.typeText(expression.X)
	case *ast.ArrayType:
		return "[]" + p.typeText(expression.Elt)
	case *ast.Ident:
		declaration := p.declarations[expression.Name]
		if declaration == nil {
			return expression.Name
		}
		spec := declaration.Specs[0].(*ast.TypeSpec)
		if spec.Assign.IsValid() {
			return p.typeText(spec.Type)
		}
		if !slices.Contains(p.queue, expression.Name) {
			p.queue = append(p.queue, expression.Name)
		}
		return publicName(expression.Name)
	}
	return types.ExprString(expression)
}

func publicName(name string) string {
	if name == "IngestParamsTimestampUnit" {
		return "TimestampUnit"
	}
	if parameter, ok := strings.CutPrefix(name, "IngestParams"); ok && parameter != "" {
		return "Ingest" + parameter
	}
	return name
}

func comment(group *ast.CommentGroup) string {
	if group == nil {
		return ""
	}
	var text strings.Builder
	for _, line := range group.List {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}
