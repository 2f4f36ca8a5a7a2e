// Package chaos holds a test that runs writers and the members of a group as real processes on Apache Kafka, under a
// seeded schedule of kills, freezes and broken links. Each process keeps a journal. At the end the journals and both
// clusters' logs are played to the simulator's judge, and the processes that lived throughout must not have grown.
// See docs/testing.md.
package chaos
