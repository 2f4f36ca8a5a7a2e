// Package dialect turns client properties, as written for librdkafka or for Java, into librdkafka's.
//
// The invariant: no property is lost in silence. Each is passed on, translated, skipped with a note, or an error.
// Notes and errors name keys and files, and never hold a secret.
package dialect
