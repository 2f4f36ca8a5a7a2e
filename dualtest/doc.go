// Package dualtest is for testing a service that uses dualkafka. It needs no Kafka, Docker or Java.
//
// [Start] runs two clusters inside the test's process. A real writer and a real consumer connect to them, and the test
// kills or freezes either. [NewBatch] makes a batch by hand, to test a handler with no cluster at all.
//
// Like net/http/httptest, it panics where it cannot set a test up, so it serves Examples as well as tests.
//
// Each cluster is one broker of franz-go's kfake on loopback, with its records in memory. It has no replicas, TLS or
// logins. Unlike on Apache Kafka, a group's sessions go on expiring while it is down. Import this package only from
// tests, and kfake stays out of your program.
package dualtest
