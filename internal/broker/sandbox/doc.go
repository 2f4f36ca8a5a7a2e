// Package sandbox runs an embedded, single-broker Kafka cluster on loopback
// that can be killed, frozen and replaced. It needs neither Docker nor Java.
//
// The broker is kfake, and keeps its records in memory. Failures are played at
// its sockets, so a client sees what it would see of a real broker's death or
// SIGSTOP, while the broker itself runs on. That differs from Apache Kafka in
// three ways:
//
//   - Group members' sessions go on expiring during an outage, where a restarted
//     coordinator would give each a new session.
//   - A request that was read just before a kill is still applied; only its
//     answer is lost.
//   - A commit with too much metadata for one partition is refused for all of its
//     partitions, where Kafka refuses that one alone.
//
// A fetch of the offsets of a group that does not exist yet is answered here,
// ahead of any fault or ACL set through [Cluster.Fake].
package sandbox
