// Package cluster says how to reach one Kafka cluster. The writer and the consumer each take two of them.
//
// The clusters are independent: each has its own brokers, credentials and client properties.
package cluster
