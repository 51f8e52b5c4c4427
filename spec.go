// Package brock holds the OpenAPI document, which has to be embedded from the
// directory that it lives in. Programs that talk to Brock import clients/go.
package brock

import _ "embed"

// Spec is openapi.yaml, the source of the server's interface and of every SDK.
//
//go:embed openapi.yaml
var Spec []byte
