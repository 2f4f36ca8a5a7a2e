package dualwrite

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/wake"
)

func TestOnlyProducersThatGetNoIDAreRebuiltEverMoreSlowly(t *testing.T) {
	c := &carrier{link: &link{w: &Writer{}}, rebuild: wake.New(), interval: leastRebuildInterval}
	if c.fail(errors.New("a batch was refused")); c.interval != leastRebuildInterval {
		t.Fatalf("after a refusal: %v", c.interval)
	}
	var got []time.Duration
	for range 6 {
		c.fail(client.ErrNoProducerID)
		got = append(got, c.interval)
	}
	if want := []time.Duration{time.Second / 2, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 8 * time.Second}; !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
}
