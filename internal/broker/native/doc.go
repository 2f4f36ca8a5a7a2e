// Package native moves records into and out of librdkafka a batch at a time. Only package client uses it.
//
// The Go binding crosses into C several times for each record and each header, and makes a Message for each delivery
// report. Here one call hands over a whole run, one returns the reports as counts, and one returns all that has been
// fetched. The librdkafka is the binding's own: importing that links it, and librdkafka.h declares the little that is
// needed of its stable interface.
//
// Records cross in a buffer that Go owns, and are copied within the call, so neither side keeps the other's memory.
// batch.h gives the layout.
package native
