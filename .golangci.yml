version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - unconvert
  settings:
    depguard:
      rules:
        badger:
          files: ["$all", "!**/engine/internal/store/*.go"]
          deny: [{pkg: github.com/dgraph-io/badger, desc: only engine/internal/store imports Badger}]
        raft:
          files: ["$all", "!**/cluster/**"]
          deny: [{pkg: go.etcd.io/raft, desc: only cluster imports Raft}]
        echo:
          files: ["$all", "!**/server/**", "!**/loadtest/**"]
          deny: [{pkg: github.com/labstack/echo, desc: only server imports Echo}]
        below-server:
          files: ["**/groups/**", "**/cluster/**", "**/engine/**", "**/internal/**", "!$test"]
          deny: [{pkg: github.com/brocklog/brock/server, desc: imports point from server down to engine}]
        below-groups:
          files: ["**/cluster/**", "**/engine/**"]
          deny: [{pkg: github.com/brocklog/brock/groups, desc: imports point from server down to engine}]
        below-cluster:
          files: ["**/engine/**"]
          deny: [{pkg: github.com/brocklog/brock/cluster, desc: imports point from server down to engine}]
        client:
          files: ["**/clients/go/**", "!$test"]
          deny:
            - {pkg: github.com/brocklog/brock/server, desc: the SDK stands alone}
            - {pkg: github.com/brocklog/brock/groups, desc: the SDK stands alone}
            - {pkg: github.com/brocklog/brock/cluster, desc: the SDK stands alone}
            - {pkg: github.com/brocklog/brock/engine, desc: the SDK stands alone}
        connectors:
          files: ["$all", "!${base-path}/connect/**"]
          deny:
            - {pkg: github.com/jackc/pglogrepl, desc: only connect imports pglogrepl}
            - {pkg: github.com/parquet-go, desc: only connect imports parquet-go}
            - {pkg: github.com/minio/minio-go, desc: only connect imports minio-go}
        connect:
          files: ["${base-path}/connect/**", "!$test"]
          list-mode: lax
          allow: [github.com/brocklog/brock/clients/go, github.com/brocklog/brock/connect]
          deny: [{pkg: github.com/brocklog/brock, desc: sources and sinks use the Go SDK alone}]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
