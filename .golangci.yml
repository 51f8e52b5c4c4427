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
          files: ["$all", "!${base-path}/cluster/replica/*.go"]
          deny: [{pkg: go.etcd.io/raft, desc: only cluster/replica imports Raft}]
        echo:
          files: ["$all", "!**/server/**", "!**/loadtest/**"]
          deny: [{pkg: github.com/labstack/echo, desc: only server imports Echo}]
        # Each of these lists all that a layer may import of Brock. A name that ends in $ leaves out the packages below it.
        listeners:
          files: ["${base-path}/server/**", "${base-path}/kafka/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock$
            - github.com/brocklog/brock/server
            - github.com/brocklog/brock/kafka
            - github.com/brocklog/brock/broker
            - github.com/brocklog/brock/telemetry
            - github.com/brocklog/brock/cluster/meta
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "a listener reaches data only through broker"}]
        broker:
          files: ["${base-path}/broker/**", "${base-path}/telemetry/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/broker
            - github.com/brocklog/brock/telemetry
            - github.com/brocklog/brock/groups
            - github.com/brocklog/brock/hooks
            - github.com/brocklog/brock/queues
            - github.com/brocklog/brock/cluster
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "the broker knows no listener, and reaches the engine through cluster"}]
        hooks:
          files: ["${base-path}/hooks/**"]
          list-mode: lax
          allow: [github.com/brocklog/brock/cluster/meta, github.com/brocklog/brock/internal]
          deny: [{pkg: github.com/brocklog/brock, desc: "the senders' rules do no I/O"}]
        groups:
          files: ["${base-path}/groups/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/groups
            - github.com/brocklog/brock/cluster
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "groups stand on cluster"}]
        queues:
          files: ["${base-path}/queues/*.go"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/queues/rules
            - github.com/brocklog/brock/cluster
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "queues stand on cluster"}]
        queue-rules:
          files: ["${base-path}/queues/rules/**"]
          list-mode: lax
          allow: [github.com/brocklog/brock/cluster/meta, github.com/brocklog/brock/internal]
          deny: [{pkg: github.com/brocklog/brock, desc: "the rules of queues do no I/O"}]
        cluster:
          files: ["${base-path}/cluster/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/cluster
            - github.com/brocklog/brock/engine
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "cluster knows nothing of groups, the broker or listeners"}]
        replica:
          files: ["${base-path}/cluster/replica/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/cluster/replica
            - github.com/brocklog/brock/cluster/directory
            - github.com/brocklog/brock/cluster/meta
            - github.com/brocklog/brock/cluster/partition
            - github.com/brocklog/brock/cluster/peer
            - github.com/brocklog/brock/cluster/roster
            - github.com/brocklog/brock/engine
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "the loop cannot call the router in package cluster"}]
        meta:
          files: ["${base-path}/cluster/meta/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/cluster/meta
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "the metadata is pure"}]
        partition:
          files: ["${base-path}/cluster/partition/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/cluster/partition
            - github.com/brocklog/brock/engine
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "a partition's rules know nothing of replicas or routing"}]
        engine:
          files: ["${base-path}/engine/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/engine
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "the engine is the lowest layer"}]
        leaves:
          files: ["${base-path}/internal/**"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "internal holds only leaves"}]
        client:
          files: ["${base-path}/clients/go/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/brocklog/brock/clients/go
            - github.com/brocklog/brock/internal
          deny: [{pkg: github.com/brocklog/brock, desc: "the SDK stands alone"}]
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
