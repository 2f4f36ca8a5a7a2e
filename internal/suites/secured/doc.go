// Package secured has only tests: those of TLS, SASL and ACLs, through the library and through dualctl, against
// Apache Kafka. They carry the build tag "kafka", and share one pair of clusters.
package secured
