// Package demo plays failures on two clusters and a writer under steady traffic, and counts what a consumer received.
//
// The writer is a child process, so that killing it is a real SIGKILL. The parent makes up the records, reads the
// receipts and runs the consumer. A phase ends on a condition or on a bound, and neither has a say in the verdict:
// only a record that is lost, repeated, out of order or made up does.
//
// Whatever Run starts or creates is gone when it returns.
package demo
