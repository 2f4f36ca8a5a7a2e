package latency_test

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/latency"
)

func TestWritesShareOneDelayAndKeepTheirOrderWhenItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var link latency.Link
		near, far := net.Pipe()
		conn, began := link.Wrap(near), time.Now()
		defer func() { _ = conn.Close() }()
		for i, delay := range []time.Duration{time.Second, time.Second, 0} {
			link.Set(delay)
			if _, err := conn.Write([]byte{'a' + byte(i)}); err != nil {
				t.Fatal(err)
			}
		}
		got := make([]byte, 3)
		if _, err := io.ReadFull(far, got); err != nil || string(got) != "abc" || time.Since(began) != time.Second {
			t.Fatalf("%q after %s, %v", got, time.Since(began), err)
		}
	})
}
