// Package kafkatest runs the two Apache Kafka clusters of docker-compose.yml as
// local processes, so that tests can kill and freeze real brokers without a
// Docker engine.
//
// The Kafka version is the image's tag, and the settings are each service's
// environment, read by the class that the image itself runs. Only hosts, ports
// and directories are rewritten: everything listens on loopback, on free ports.
// The image, its volumes and its health check are not exercised.
//
// It needs Java 17 or later and, the first time, Maven, which fetches Kafka's
// jars into dualkafka/ under [os.UserCacheDir]. If either is missing the test
// fails; it never skips. Tests that use this package therefore carry the build
// tag "kafka", and `make test-kafka` runs them. It first calls [Prepare], which
// makes the brokers start sooner.
//
// Brokers are killed when the test ends, and the tail of each one's log is
// printed if it failed. On Linux they also die with the test binary, however it
// ends.
//
// A cluster can be given a second broker, so that some of its partitions fail
// while the rest are served: see [Cluster.StartSecondBroker] and [Cluster.Place].
//
// A broker can come back with older data, or at another address: see
// [Cluster.Restore] and [Cluster.Move].
//
// With [Options.VersionA] the two clusters are of different versions.
//
// With [Options.Secure] each cluster also has listeners for TLS, mutual TLS and
// the SASL mechanisms, with certificates and a password made for the test.
//
// A stand-in for docker can apply compose commands to a [Project] from any
// goroutine:
//
//	up       Project.Up
//	down     Project.Down
//	kill     Cluster.Kill
//	start    Cluster.Restart
//	pause    Cluster.Freeze
//	unpause  Cluster.Thaw
//	port     Cluster.Addr
//	ps       Cluster.State
package kafkatest
