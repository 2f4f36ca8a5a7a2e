package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/metrics"
)

const (
	maxOrderBytes  = 4096
	receiptTimeout = 8 * time.Second
)

func runOrders(ctx context.Context, cfg config, listener net.Listener) error {
	writer, err := dualwrite.Open(dualwrite.Options{Dir: cfg.dir, A: cfg.a, B: cfg.b, Ack: cfg.ack()})
	if err != nil {
		return err
	}
	mux := newMux(writer.Ready, metrics.Writer(writer.Status))
	mux.Handle("POST /orders", orders{writer, cfg.topic})
	err = serve(ctx, listener, mux)
	return errors.Join(err, cfg.closeWriter(writer))
}

// orders answers 202 once an order is safe. After a 503, or no answer, the client sends it again, to any replica.
type orders struct {
	writer *dualwrite.Writer
	topic  string
}

func (s orders) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	if err == nil {
		err = s.place(r.Context(), body)
	}
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case tooLong, errors.Is(err, errBadOrder), errors.Is(err, dualwrite.ErrInvalidRecord):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		slog.Error("an order has no receipt", "error", err)
		http.Error(w, "try again with the same id", http.StatusServiceUnavailable)
	}
}

func (s orders) place(ctx context.Context, body []byte) error {
	o, err := parseOrder(body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, receiptTimeout)
	defer cancel()
	msg := &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: &s.topic, Partition: kafka.PartitionAny},
		Key:            []byte(o.Customer),
		Value:          body,
	}
	dualwrite.SetID(msg, o.ID)
	_, err = s.writer.ProduceSync(ctx, msg)
	return err
}
