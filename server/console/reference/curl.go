package reference

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// call is one use of an operation, as the document's x-first-steps and x-example describe it.
// Whatever it leaves out comes from the examples of the operation's parameters and body.
type call struct {
	// Operation is an operationId. In an operation's own x-example it is left out.
	Operation string
	// Say introduces one of the first steps.
	Say string
	// Parameters are values by name. An optional parameter is sent only if it is here.
	Parameters map[string]string
	Body       yaml.Node
	// Keep names a string in the answer. With "cursor", later calls can use $CURSOR.
	Keep string
	// Before lists the calls that must come between the first steps and this one.
	Before []call
}

// commands writes calls as shell commands.
type commands struct {
	doc    *document
	routes []route
	site   Site
}

// example returns the commands that show a route at work.
func (c commands) example(r route) (string, error) {
	own := r.Example
	own.Operation = r.ID
	return c.script(own)
}

// script returns the command for a call, after those that it depends on.
func (c commands) script(last call) (string, error) {
	var lines []string
	for _, step := range append(slices.Clone(last.Before), last) {
		line, err := c.curl(step)
		if err != nil {
			return "", fmt.Errorf("write a command for %s: %w", step.Operation, err)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), nil
}

func (c commands) curl(step call) (string, error) {
	i := slices.IndexFunc(c.routes, func(r route) bool { return r.ID == step.Operation })
	if i < 0 {
		return "", fmt.Errorf("no operation has the id %q", step.Operation)
	}
	r := c.routes[i]
	target, options, err := c.parameters(r, step)
	if err != nil {
		return "", err
	}
	body, err := c.body(r, step)
	if err != nil {
		return "", err
	}

	command := "curl "
	impliedMethod := "GET"
	if body != "" {
		impliedMethod = "POST"
		options = append(options, "-d "+shellQuote(body))
	}
	if r.Method != impliedMethod {
		command += "-X " + r.Method + " "
	}
	command += shellQuote(c.site.URL + target)
	if c.site.NeedsToken && !r.isPublic() {
		options = slices.Insert(options, 0, `-H "Authorization: Bearer $BROCK_TOKEN"`)
	}
	if r.answersOnlyBytes() {
		options = append(options, "-o brock."+r.ID)
	}
	command = strings.Join(slices.Insert(options, 0, command), " \\\n  ")
	if step.Keep != "" {
		const keep = `%s=$(%s \` + "\n" + `  -s | sed 's/.*"%s":"\([^"]*\)".*/\1/')`
		command = fmt.Sprintf(keep, strings.ToUpper(step.Keep), command, step.Keep)
	}
	return command, nil
}

// parameters returns a call's path with its query, and curl's options for its headers.
func (c commands) parameters(r route, step call) (target string, headers []string, err error) {
	target = r.Path
	query := url.Values{}
	for _, p := range r.Parameters {
		p, err := c.doc.Components.Parameters.resolve(p.Ref, p)
		if err != nil {
			return "", nil, err
		}
		value, given := step.Parameters[p.Name]
		if !given && !p.Required {
			continue
		}
		s, err := c.doc.Components.Schemas.resolve(p.Schema.Ref, p.Schema)
		if err != nil {
			return "", nil, err
		}
		value = cmp.Or(value, p.Example, s.Example.Value, s.Minimum)
		switch {
		case value == "":
			return "", nil, fmt.Errorf("the parameter %s needs an example", p.Name)
		case p.In == "path":
			target = strings.Replace(target, "{"+p.Name+"}", url.PathEscape(value), 1)
		case p.In == "header":
			headers = append(headers, "-H "+shellQuote(p.Name+": "+value))
		default:
			query.Set(p.Name, value)
		}
	}
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	return target, headers, nil
}

// body returns a call's JSON, or "" if it needs none.
func (c commands) body(r route, step call) (string, error) {
	if !step.Body.IsZero() {
		return exampleJSON(&step.Body), nil
	}
	if r.RequestBody == nil {
		return "", nil
	}
	body, err := c.doc.Components.RequestBodies.resolve(r.RequestBody.Ref, *r.RequestBody)
	if err != nil || len(body.Content) == 0 {
		return "", err
	}
	inline := body.Content[0].Value.Schema
	s, err := c.doc.Components.Schemas.resolve(inline.Ref, inline)
	switch {
	case err != nil:
		return "", err
	case !s.Example.IsZero():
		return exampleJSON(&s.Example), nil
	case body.Required:
		return "", errors.New("the body needs an example, in its schema or in the operation's x-example")
	}
	return "", nil
}

var (
	plainWord = regexp.MustCompile(`^[\w./:-]+$`)
	variable  = regexp.MustCompile(`\$[A-Z_]+`)
)

// shellQuote makes text one word of a shell command, in which only variables such as $CURSOR are expanded.
func shellQuote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	text = strings.ReplaceAll(text, "'", `'\''`)
	return "'" + variable.ReplaceAllString(text, `'"$0"'`) + "'"
}
