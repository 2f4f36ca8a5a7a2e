package client

import (
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const logBacklog, eventBacklog = 64, 256

// A binding is a handle that the Go binding has made. It carries no records, and asks a cluster all else.
type binding struct {
	handle
	admin *kafka.AdminClient // derived: a standalone one is never asked for a token
	logs  chan kafka.LogEvent
	// unlogged saves the thread that the binding keeps for the log.
	unlogged bool

	sawNoBrokers atomic.Bool
	unlisted     unlisted
}

func (h *binding) init(target Target, props kafka.ConfigMap) {
	h.handle.init(target, props)
	if h.unlogged {
		props["log_level"], props["log.queue"] = 0, true // or a fatal error, which is also an event, would go to stderr
		return
	}
	h.logs = make(chan kafka.LogEvent, logBacklog)
	props["go.logs.channel.enable"], props["go.logs.channel"] = true, h.logs
}

func (h *binding) start(admin *kafka.AdminClient) {
	h.admin = admin
	h.handle.start(admin)
	h.tasks.Go(func() {
		for {
			select {
			case e := <-h.logs:
				h.log(e)
			case <-h.ctx.Done():
				return
			}
		}
	})
}

func (h *binding) openProducer(target Target, props kafka.ConfigMap) (*kafka.Producer, error) {
	h.init(target, props)
	props["go.events.channel.size"], props["go.produce.channel.size"] = eventBacklog, 0
	producer, err := kafka.NewProducer(&props)
	if err != nil {
		return nil, err
	}
	admin, err := kafka.NewAdminClientFromProducer(producer)
	if err != nil {
		producer.Close()
		return nil, err
	}
	h.start(admin)
	return producer, nil
}

// serve handles the events that every kind of client gets.
func (h *binding) serve(event kafka.Event) {
	switch e := event.(type) {
	case kafka.OAuthBearerTokenRefresh:
		h.tasks.Go(h.refreshToken)
	case *kafka.Stats:
		h.keepStatistics(e.String())
	case kafka.Error:
		h.noteError(e)
	}
}
