// Package client is the only one that drives librdkafka. It speaks in the types of package model, and knows nothing of
// stamps, the outbox or the merge. It sets the properties that the promises rest on, answers token refreshes, routes
// logs to slog, and makes Close safe against calls that are still under way.
//
// Records cross it in runs:
//
//	Producer  a run of one partition's records goes in, and counts come back (producer.go, batcher.go)
//	Reader    a Fetch comes out for each partition that has records; damage is stepped over (reader.go, damage*.go)
//
// The other clients carry no records:
//
//	Admin     creates and describes topics (admin.go, create.go, describe.go)
//	Surveyor  asks what a writer must know of its topics (surveyor.go, survey.go, settings.go)
//	Group     reads a group's commits and members, and partitions' offsets (group.go, offsets.go)
//	Member    joins a group, and commits (member.go, commit.go)
//
// A Watch replaces any of them that librdkafka leaves stuck (watch.go, routes.go). Check finds what is wrong with a
// configuration before any is made (check*.go), and failure.go words why one cannot connect.
package client
