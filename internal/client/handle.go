package client

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
)

const (
	tokenTimeout = 30 * time.Second
	logBacklog   = 64
)

// ErrClosed is returned by calls on a closed client.
var ErrClosed = errors.New("the client is closed")

// A Target is a cluster, and where its clients report.
type Target struct {
	Config cluster.Config
	Log    *slog.Logger
	// OnDown is called when a client has lost every broker. It must not block. Optional.
	OnDown func()
}

// A handle is what producers and consumers have in common.
type handle struct {
	target Target
	admin  *kafka.AdminClient // derived: a standalone one is never asked for a token
	logs   chan kafka.LogEvent

	ctx    context.Context // ends when Close begins
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// calls is read-locked around each call into librdkafka, which crashes if its handle is destroyed meanwhile.
	calls sync.RWMutex

	down      atomic.Bool
	lastError atomic.Pointer[kafka.Error]
}

func (h *handle) init(target Target, props kafka.ConfigMap) {
	h.target, h.logs = target, make(chan kafka.LogEvent, logBacklog)
	props["go.logs.channel"] = h.logs
}

func (h *handle) start(admin *kafka.AdminClient) {
	h.admin = admin
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.tasks.Go(h.forwardLogs)
}

// call runs op unless the handle is closing.
func (h *handle) call(op func() error) error {
	if h.ctx.Err() != nil {
		return ErrClosed // without queueing behind a close that waits for a slow call
	}
	h.calls.RLock()
	defer h.calls.RUnlock()
	if h.ctx.Err() != nil {
		return ErrClosed
	}
	return op()
}

// close waits for the calls under way, which a frozen broker can hold up for a minute, then runs destroy.
func (h *handle) close(destroy func()) {
	h.cancel()
	h.calls.Lock()
	destroy()
	h.calls.Unlock()
	h.tasks.Wait()
}

// forwardLogs passes librdkafka's log on at debug level. It repeats itself at each reconnect; the writer and the
// consumer log each change once, with its cause.
func (h *handle) forwardLogs() {
	for {
		select {
		case e := <-h.logs:
			h.target.Log.Debug(e.Message, "librdkafka", e.Name, "tag", e.Tag)
		case <-h.ctx.Done():
			return
		}
	}
}

// serve handles the events that every kind of client gets.
func (h *handle) serve(event kafka.Event) {
	switch e := event.(type) {
	case kafka.OAuthBearerTokenRefresh:
		h.tasks.Go(h.refreshToken)
	case kafka.Error:
		if e.Code() != kafka.ErrAllBrokersDown {
			h.lastError.Store(&e)
			return
		}
		h.down.Store(true)
		if h.target.OnDown != nil {
			h.target.OnDown()
		}
	}
}

func (h *handle) refreshToken() {
	token, err := kafka.OAuthBearerToken{}, errors.New("the cluster's configuration has no Token")
	if source := h.target.Config.Token; source != nil {
		ctx, cancel := context.WithTimeout(h.ctx, tokenTimeout)
		defer cancel()
		token, err = source(ctx)
	}
	// A failure comes back as an error event, and librdkafka asks again in ten seconds.
	_ = h.call(func() error {
		if err == nil {
			err = h.admin.SetOAuthBearerToken(token)
		}
		if err != nil {
			return h.admin.SetOAuthBearerTokenFailure(err.Error())
		}
		return nil
	})
}

// Code returns the Kafka error code in err, or kafka.ErrUnknown.
func Code(err error) kafka.ErrorCode {
	if e, ok := errors.AsType[kafka.Error](err); ok {
		return e.Code()
	}
	return kafka.ErrUnknown
}
