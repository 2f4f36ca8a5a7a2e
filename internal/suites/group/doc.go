// Package group holds the tests of consumer groups on Apache Kafka. Each member is a `dualctl consume` process, and a
// real writer keeps every partition busy.
package group
