//go:build race

package backlog_test

// The race detector makes Pebble eight times slower, so under it only a sample of the operations is made to fail.
// make test runs them all without it.
const stride = 7
