//go:build !linux

package console

// atomicWrite is the least PIPE_BUF that POSIX allows, and the one that macOS and the BSDs have.
const atomicWrite = 512
