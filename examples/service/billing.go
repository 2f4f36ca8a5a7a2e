package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

const deadLetters = "billing.dead"

type billing struct {
	charge func(ctx context.Context, key string, o order) error
	writer *dualwrite.Writer // for dead letters
}

func runBilling(ctx context.Context, cfg config, listener net.Listener) error {
	writer, err := dualwrite.Open(dualwrite.Options{Dir: cfg.dir, A: cfg.a, B: cfg.b, Ack: cfg.ack()})
	if err != nil {
		return err
	}
	b := billing{bankAt(cfg.bank).charge, writer}
	err = b.run(ctx, cfg, listener)
	return errors.Join(err, cfg.closeWriter(writer))
}

func (b billing) run(ctx context.Context, cfg config, listener net.Listener) error {
	consumer, err := merge.Open(merge.Options{
		A: cfg.a, B: cfg.b,
		Topics:      []string{`^orders\.`}, // every region's, new ones too
		Group:       "billing",
		InstanceID:  cfg.instance,
		Concurrency: 8,
		OnFailure:   b.onFailure,
	})
	if err != nil {
		return err
	}
	mux := newMux(consumer.Ready, metrics.Consumer(consumer.Status), metrics.Writer(b.writer.Status))
	mux.Handle("PUT /paused/{topic}/{partition}", onPartition(consumer.Pause))
	mux.Handle("DELETE /paused/{topic}/{partition}", onPartition(consumer.Resume))

	// Whichever of the server and the consumer ends first stops the other.
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- serve(ctx, listener, mux)
		stop()
	}()
	err = consumer.Run(ctx, b.handle)
	stop()
	return errors.Join(err, <-served)
}

func (b billing) handle(ctx context.Context, batch *merge.Batch) error {
	for _, gap := range batch.Gaps {
		slog.Warn("orders are missing for now", "gap", gap)
	}
	for i, record := range batch.Records {
		o, err := parseOrder(record.Value)
		if err != nil {
			return err
		}
		if err := b.charge(ctx, record.IdempotencyKey(), o); err != nil {
			if cause := context.Cause(ctx); cause != nil {
				slog.Info("a charge was cut short, and will be tried again", "order", o.ID, "cause", cause)
			}
			return err
		}
		batch.Done(i + 1)
	}
	return nil
}

func (b billing) onFailure(f *merge.Failure) merge.Action {
	switch {
	case errors.Is(f.Err, errBankDown):
		return merge.Retry(100*time.Millisecond, 5*time.Second)
	case errors.Is(f.Err, errBadOrder), errors.Is(f.Err, errDeclined):
		return merge.DeadLetter(b.writer, deadLetters)
	case errors.Is(f.Err, errWaived):
		return merge.Skip()
	default: // such as a wrong password, which is no fault of the order
		return merge.Stop()
	}
}

func onPartition(do func(topic string, partition int32)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		partition, err := strconv.ParseUint(r.PathValue("partition"), 10, 31)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		do(r.PathValue("topic"), int32(partition))
	}
}
