// Package grouptest holds the tests of consumer groups on Apache Kafka. Each member is a `dualctl consume` process,
// a real writer keeps every partition busy, and internal/verdict judges what comes out.
//
// All members print into one pipe. Their writes are whole lines and atomic, so the pipe's order is the order in which
// records were delivered, whichever process delivered them.
package grouptest
