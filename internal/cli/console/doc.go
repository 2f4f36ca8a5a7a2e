// Package console is dualctl's standard streams.
//
// Its invariants: no read or write can keep the process from stopping once it is asked to; a write reports exactly
// what it has written; and a message for people carries neither a raw control character nor a known secret.
package console
