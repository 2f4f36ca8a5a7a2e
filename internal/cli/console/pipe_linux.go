package console

// atomicWrite is PIPE_BUF: a pipe that polls as writable takes this much whole, without blocking.
const atomicWrite = 4096
