// Package api is the Echo interface and the models generated from openapi.yaml.
// Change the spec and run `make generate`. It is no API for other programs.
package api

//go:generate go tool oapi-codegen -config oapi-codegen.yaml ../../openapi.yaml
