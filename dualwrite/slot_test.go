package dualwrite

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

func TestOnlyProducersThatGetNoIDAreRebuiltEverMoreSlowly(t *testing.T) {
	s := &slot{link: &link{w: &Writer{}}, rebuild: wake.New(), interval: leastRebuildInterval}
	s.fail(errors.New("a batch was refused"))
	if s.interval != leastRebuildInterval {
		t.Fatalf("after a refusal: %v", s.interval)
	}
	var got []time.Duration
	for range 6 {
		s.fail(client.ErrNoProducerID)
		got = append(got, s.interval)
	}
	if want := []time.Duration{time.Second / 2, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 8 * time.Second}; !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
}
