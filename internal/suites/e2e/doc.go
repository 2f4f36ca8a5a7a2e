// Package e2e holds the tests that use the product as it is shipped: dualctl installed outside the checkout, and
// the library imported by another module, or run by several processes at once. Those with the build tag "kafka" run on
// Apache Kafka.
//
// They log the pauses that they measure, and assert none.
package e2e
