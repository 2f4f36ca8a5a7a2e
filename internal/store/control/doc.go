// Package control is the Unix socket through which tools reach a directory that a writer has open. Pebble's lock
// admits one process, even to read.
//
// A connection carries one request and one reply, each a JSON document. The writer keeps nothing for a client
// between requests, and has the whole reply in hand before it writes any. So a client that stalls holds one of a
// few connections until its deadline, and no lock, iterator or disk space.
//
// Only the socket's owner can connect. A service and a tool of different releases meet here, so a field's name and
// meaning are kept for as long as the version is.
package control
