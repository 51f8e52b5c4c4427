package schema

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// dynamicScopes finds the targets of $dynamicRef and $recursiveRef as the library does, from what it keeps to itself.
type dynamicScopes struct {
	// resources has the nearest schema with an $id, or else the top of the document, at or around each schema.
	resources map[*jsonschema.Schema]*jsonschema.Schema
	anchors   map[anchor]*jsonschema.Schema
}

type anchor struct {
	resource *jsonschema.Schema
	name     string
}

// dynamicScopesOf returns nil if none of the schemas has a dynamic reference.
func dynamicScopesOf(schemas []*jsonschema.Schema) *dynamicScopes {
	if !slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return s.DynamicRef != nil || s.RecursiveRef != nil }) {
		return nil
	}
	tops := map[string]*jsonschema.Schema{}
	for _, s := range schemas {
		if s.ID != "" || strings.HasSuffix(s.Location, "#") {
			tops[s.Location] = s
		}
	}
	d := &dynamicScopes{resources: map[*jsonschema.Schema]*jsonschema.Schema{}, anchors: map[anchor]*jsonschema.Schema{}}
	for _, s := range schemas {
		at := s.Location
		for tops[at] == nil && strings.Contains(at, "/") {
			at = at[:strings.LastIndex(at, "/")]
		}
		d.resources[s] = tops[at]
		if s.DynamicAnchor != "" {
			d.anchors[anchor{tops[at], s.DynamicAnchor}] = s
		}
	}
	return d
}

// targets returns where the dynamic references of s lead when it is reached by path. The outermost match wins.
func (d *dynamicScopes) targets(s *jsonschema.Schema, path []*jsonschema.Schema) (found []*jsonschema.Schema) {
	if target := s.RecursiveRef; target != nil {
		outermost := slices.IndexFunc(path, func(on *jsonschema.Schema) bool { return d.resources[on] != nil && d.resources[on].RecursiveAnchor })
		if target.RecursiveAnchor && outermost >= 0 {
			target = path[outermost]
		}
		found = append(found, target)
	}
	if ref := s.DynamicRef; ref != nil {
		target := ref.Ref
		outermost := slices.IndexFunc(path, func(on *jsonschema.Schema) bool { return d.anchors[anchor{d.resources[on], ref.Anchor}] != nil })
		if target.DynamicAnchor == ref.Anchor && outermost >= 0 {
			target = d.anchors[anchor{d.resources[path[outermost]], ref.Anchor}]
		}
		found = append(found, target)
	}
	return found
}
