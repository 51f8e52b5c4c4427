package reference_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/server/console/reference"
)

func render(t *testing.T, spec string) string {
	t.Helper()
	page, err := reference.Render([]byte(spec), reference.Site{URL: "http://shop"})
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestEveryOperationIsShownAndEveryLinkLands(t *testing.T) {
	page := render(t, string(brock.Spec))
	operations := regexp.MustCompile(`operationId: (\w+)`).FindAllStringSubmatch(string(brock.Spec), -1)
	links := regexp.MustCompile(`href="#([^"]+)"`).FindAllStringSubmatch(page, -1)
	if len(operations) == 0 || len(links) == 0 {
		t.Fatalf("found %d operations and %d links", len(operations), len(links))
	}
	for _, match := range append(operations, links...) {
		if n := strings.Count(page, ` id="`+match[1]+`"`); n != 1 {
			t.Errorf("%d elements have the id %s, want 1", n, match[1])
		}
	}
}

const small = `
info: {title: Shop, description: "**Bold** <script>alert(1)</script>"}
tags: [{name: orders}]
paths:
  /orders/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    put:
      operationId: putOrder
      tags: [orders]
      summary: Store <b>one</b>
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
components:
  parameters:
    ID: {name: id, in: path, required: true, description: The order's number., schema: {type: integer, minimum: 1}}
  schemas:
    Order:
      properties: {zebra: {type: number}, apple: {type: string}}
      example: {zebra: 19.90, apple: "7", big: 9007199254740993}
`

func TestPageKeepsOrderAndDigitsAndEscapesMarkup(t *testing.T) {
	page := render(t, small)
	for _, markup := range []string{"<script>", "<b>one"} {
		if strings.Contains(page, markup) {
			t.Errorf("the page holds %s", markup)
		}
	}
	rest := html.UnescapeString(page)
	for _, want := range []string{
		"<strong>Bold</strong>", `curl -X PUT http://shop/orders/1`, `-d '{"zebra":19.90,"apple":"7",`,
		"integer, from 1", "The order's number.", "<code>zebra</code>", "<code>apple</code>",
		`"zebra": 19.90`, `"apple": "7"`, `"big": 9007199254740993`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%s is missing or out of order", want)
		}
	}
}

func TestWhatThePageWouldMissIsAnError(t *testing.T) {
	for _, c := range []struct{ old, broken, want string }{
		{"tags: [orders]", "tags: [other]", "PUT /orders/{id} has none of the document's tags"},
		{", minimum: 1", "", "putOrder: the parameter id needs an example"},
		{"summary:", "x-example: {before: [{operation: gone}]}\n      summary:", `no operation has the id "gone"`},
		{"parameters/ID", "parameters/Gone", "parameters/Gone names no component"},
	} {
		_, err := reference.Render([]byte(strings.Replace(small, c.old, c.broken, 1)), reference.Site{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.broken, err, c.want)
		}
	}
}
