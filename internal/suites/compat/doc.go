// Package compat holds the tests of something older beside the current one. Each takes minutes, and has a build tag:
//
//	upgrade   members of the last release, built from git's history, share a group with those of this source
//	versions  dualctl pairs an older Apache Kafka with the one of docker-compose.yml
package compat
