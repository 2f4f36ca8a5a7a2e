// Package gateway speaks Kafka's protocol as a cluster of one broker, in front of a writer and of merge consumers.
// docs/gateway.md says what a client sees.
//
//	                  ┌─ Produce ──────────────────────────────────────────────▶ the writer
//	client ─ conn ────┼─ JoinGroup, SyncGroup, Heartbeat ──▶ member ─┐
//	                  ├─ Fetch, OffsetCommit ──▶ stream ◀── records ─┴─ a merge consumer in the group
//	                  └─ Fetch ────────────────▶ stream ◀── records ─── a merge consumer with no group, from a pool
//
// A stream is one partition on its way to one client. The decisions are made in three pure packages: sequence knows a
// producer's retries, membership when a client must join again, and ranges which offsets it sees. This package has the
// sockets and the clock.
//
// One mutex guards all but the producers' table. It is never held while waiting, nor while records are copied.
package gateway
