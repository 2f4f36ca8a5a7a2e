// Package harness runs the product as a user would, and tells a [judge.Ledger] what went in and what came out.
//
//	Pair      the two Apache Kafka clusters of package kafkatest, and a dualctl that is set up to use them
//	Traffic   numbered records from steady writers, and their ledger
//	Group     members as `dualctl consume` processes
//	Consumer  a member in the test's own process
//
// Only a Pair needs Java. The rest take addresses, and work on embedded clusters too.
package harness
