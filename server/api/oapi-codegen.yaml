package: api
output: api.gen.go
generate:
  echo-server: true
  models: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  skip-prune: true
  exclude-operation-ids: [listQueues, createQueue, getQueue, alterQueue, deleteQueue, receive, ack, nack, extend, redrive]
