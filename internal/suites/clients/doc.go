// Package clients runs other people's Kafka clients against the gateway, with their default settings, on Apache Kafka.
//
// Each is a small program with one of two jobs:
//
//	PROGRAM produce ADDRESS TOPIC        sends each line "KEY VALUE" of stdin, and prints the value once it is acknowledged
//	PROGRAM consume ADDRESS TOPIC GROUP  prints each value, until SIGTERM
//
// It writes a line with ERROR to stderr for each error that an application would see. See docs/testing.md.
package clients
