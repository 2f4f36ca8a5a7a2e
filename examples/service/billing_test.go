package main

import (
	"context"
	"errors"
	"testing"

	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/merge"
)

func TestTheHandlerStopsAtABadOrder(t *testing.T) {
	b := billing{charge: func(context.Context, string, order) error { return nil }}
	batch := dualtest.NewBatch("orders.eu", 0,
		merge.Record{Value: []byte(`{"id":"1","customer":"alice","cents":250}`)},
		merge.Record{Value: []byte(`<order/>`)},
	)
	if err := b.handle(t.Context(), batch); !errors.Is(err, errBadOrder) || dualtest.Done(batch) != 1 {
		t.Errorf("%d records are done, and the error is %v", dualtest.Done(batch), err)
	}
}

// A crash repeats what followed the last commit.
func TestARepeatIsChargedOnce(t *testing.T) {
	charges := map[string]order{}
	b := billing{charge: func(_ context.Context, key string, o order) error {
		charges[key] = o
		return nil
	}}
	batch := dualtest.NewBatch("orders.eu", 0,
		merge.Record{Value: []byte(`{"id":"1","customer":"alice","cents":250}`)},
		merge.Record{Value: []byte(`{"id":"2","customer":"alice","cents":250}`)},
	)
	must(t, b.handle(t.Context(), batch))
	must(t, b.handle(t.Context(), dualtest.NewBatch("orders.eu", 0, batch.Records...)))
	if len(charges) != 2 {
		t.Errorf("two records, each delivered twice, made the charges %v", charges)
	}
}
