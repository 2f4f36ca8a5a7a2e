//go:build !race

package backlog_test

const stride = 1
