// Package api holds the models and request builders generated from openapi.yaml.
// Change the spec and run `make generate`.
package api

//go:generate go tool oapi-codegen -config oapi-codegen.yaml ../../../../openapi.yaml
//go:generate go run ../publish
