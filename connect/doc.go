// Package connect holds what Brock's sources and sinks share. Each of them is a package below it:
//
//   - pgsource copies PostgreSQL tables into topics, and then follows their changes.
//   - pgsink keeps a PostgreSQL table in step with a topic.
//   - filesink writes a topic to Parquet or NDJSON files, in a directory or in S3.
//
// They reach Brock only through the Go SDK, and keep nothing on the machine that runs them.
//
// They recover in one way. Work happens in a session, which starts from a durable position. Any failure ends the
// session, and [Job.Run] starts another. So an outage, a lost answer and kill -9 all take the same path, and no
// session has to find out whether its last write took effect.
package connect
