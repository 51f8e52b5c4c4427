package: api
output: api.gen.go
generate:
  echo-server: true
  models: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
