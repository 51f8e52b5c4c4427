// Package reference renders an OpenAPI document as one HTML page that needs no script and no network.
// It knows nothing of HTTP, and is not Go API for other programs.
package reference

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"path"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"go.yaml.in/yaml/v3"
)

//go:embed page.tmpl
var pageTemplate string

var methods = []string{"get", "put", "post", "patch", "delete", "head", "options"}

// route is an operation with its path's parameters added, and its shared failures set apart.
type route struct {
	operation
	Method, Path string
	// Failures are the statuses of the responses that the page explains once, under Errors.
	Failures []entry[string]
}

type section struct {
	Name, Description string
	Routes            []route
}

// Site is the server that the page's commands are for.
type Site struct {
	// URL has no final slash.
	URL        string
	NeedsToken bool
}

// Render returns the reference page for spec, an OpenAPI 3.0 document in YAML.
func Render(spec []byte, site Site) ([]byte, error) {
	var doc document
	if err := yaml.Unmarshal(spec, &doc); err != nil {
		return nil, fmt.Errorf("read the OpenAPI document: %w", err)
	}
	routes, err := doc.routes()
	if err != nil {
		return nil, err
	}
	sections, err := doc.sections(routes)
	if err != nil {
		return nil, err
	}
	shell := commands{doc: &doc, routes: routes, site: site}
	shellFuncs := template.FuncMap{"script": shell.script, "command": shell.example}
	tmpl, err := template.New("page").Funcs(doc.funcs()).Funcs(shellFuncs).Parse(pageTemplate)
	if err != nil {
		return nil, fmt.Errorf("parse the reference's template: %w", err)
	}
	var page bytes.Buffer
	err = tmpl.Execute(&page, map[string]any{"Doc": doc, "Site": site, "Sections": sections, "Errors": sharedFailures(routes)})
	if err != nil {
		return nil, fmt.Errorf("render the reference: %w", err)
	}
	return page.Bytes(), nil
}

func (d *document) routes() ([]route, error) {
	var routes []route
	for _, item := range d.Paths {
		var shared []parameter
		for _, field := range item.Value {
			if field.Name != "parameters" {
				continue
			}
			if err := field.Value.Decode(&shared); err != nil {
				return nil, fmt.Errorf("read the parameters of %s: %w", item.Name, err)
			}
		}
		for _, field := range item.Value {
			if !slices.Contains(methods, field.Name) {
				continue
			}
			r := route{Method: strings.ToUpper(field.Name), Path: item.Name}
			if err := field.Value.Decode(&r.operation); err != nil {
				return nil, fmt.Errorf("read %s %s: %w", r.Method, r.Path, err)
			}
			r.Parameters = slices.Concat(shared, r.Parameters)
			r.Responses = slices.DeleteFunc(r.Responses, func(response entry[message]) bool {
				if response.Value.Ref == "" || response.Name < "400" {
					return false
				}
				r.Failures = append(r.Failures, entry[string]{response.Name, response.Value.Ref})
				return true
			})
			routes = append(routes, r)
		}
	}
	return routes, nil
}

// sections files each route under its first tag. A route that would go unseen is an error.
func (d *document) sections(routes []route) ([]section, error) {
	sections := make([]section, len(d.Tags))
	for i, tag := range d.Tags {
		sections[i] = section{Name: tag.Name, Description: tag.Description}
	}
	for _, r := range routes {
		i := slices.IndexFunc(sections, func(s section) bool { return len(r.Tags) > 0 && s.Name == r.Tags[0] })
		if i < 0 {
			return nil, fmt.Errorf("%s %s has none of the document's tags", r.Method, r.Path)
		}
		sections[i].Routes = append(sections[i].Routes, r)
	}
	return sections, nil
}

// sharedFailures lists each pair of a status and a shared response once, by status.
func sharedFailures(routes []route) []entry[message] {
	var failures []entry[message]
	seen := map[entry[string]]bool{}
	for _, r := range routes {
		for _, failure := range r.Failures {
			if !seen[failure] {
				seen[failure] = true
				failures = append(failures, entry[message]{failure.Name, message{Ref: failure.Value}})
			}
		}
	}
	slices.SortStableFunc(failures, func(a, b entry[message]) int { return strings.Compare(a.Name, b.Name) })
	return failures
}

func (d *document) funcs() template.FuncMap {
	// goldmark leaves out raw HTML and dangerous links, so its output is safe to include. Tables get
	// their alignment from attributes, because the page's policy forbids inline styles.
	markdown := goldmark.New(goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))
	parts := &d.Components
	return template.FuncMap{
		"base":      path.Base,
		"has":       slices.Contains[[]string],
		"lower":     strings.ToLower,
		"parameter": func(p parameter) (parameter, error) { return parts.Parameters.resolve(p.Ref, p) },
		"header":    func(p parameter) (parameter, error) { return parts.Headers.resolve(p.Ref, p) },
		"body":      func(m message) (message, error) { return parts.RequestBodies.resolve(m.Ref, m) },
		"response":  func(m message) (message, error) { return parts.Responses.resolve(m.Ref, m) },
		"schema":    func(s schema) (schema, error) { return parts.Schemas.resolve(s.Ref, s) },
		"example":   example,
		"markdown": func(text string) (template.HTML, error) {
			var html strings.Builder
			err := markdown.Convert([]byte(text), &html)
			return template.HTML(html.String()), err
		},
	}
}

// example returns a schema's example as it would be typed, or "" if it has none.
func example(s schema) (string, error) {
	if s.Example.Kind == 0 || s.Example.Kind == yaml.ScalarNode {
		return s.Example.Value, nil
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte(exampleJSON(&s.Example)), "", "  ")
	return indented.String(), err
}
