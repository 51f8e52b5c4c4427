package: api
output: api.gen.go
generate:
  client: true
  models: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  prefer-skip-optional-pointer-on-container-types: true
  exclude-operation-ids: [getConsole, getDocs, deliverEvent]
  user-templates:
    client-with-responses.tmpl: "// The SDK decodes answers itself, inside its retry loop.\n"
