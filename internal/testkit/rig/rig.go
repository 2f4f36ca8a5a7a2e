// Package rig is what the tests of several packages share: embedded clusters that end with the test, waits with a
// deadline, and a client that is not ours to read a cluster with.
package rig

import (
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// Patience bounds every wait. It is only ever used up by a test that fails.
const Patience = 90 * time.Second

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Context ends after Patience, or with the test.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Await calls check until it returns nil, and fails with its last error after Patience.
func Await(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(5 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// Cluster starts an embedded cluster with the given partition counts.
func Cluster(t testing.TB, topics map[string]int32) *sandbox.Cluster {
	t.Helper()
	c, err := sandbox.Start(sandbox.Options{Topics: topics})
	Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// Noise returns bytes that depend only on the seed, and do not compress.
func Noise(seed uint64, size int) []byte {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	b := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(b)
	return b
}

// Output is t.Output for logs that may outlive the test: a client of a frozen cluster ends in the background.
func Output(t testing.TB) io.Writer {
	o := &output{to: t.Output()}
	t.Cleanup(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.to = io.Discard
	})
	return o
}

type output struct {
	mu sync.Mutex
	to io.Writer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(p)
}
