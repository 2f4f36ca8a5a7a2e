package client

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/secret"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
	"github.com/dualkafka/dualkafka/internal/broker/native"
)

const (
	syslogInfo, syslogDebug = 6, 7
)

var logThread = regexp.MustCompile(`^\[thrd:\S*\]: `)

// ErrClosed is returned by calls on a closed client.
var ErrClosed = errors.New("the client is closed")

// A Target is a cluster, and where its clients report.
type Target struct {
	Config cluster.Config
	Log    *slog.Logger
	// OnDown is called when a client has lost every broker. It must not block. Optional.
	OnDown func()
}

// A handle is what all clients have in common.
type handle struct {
	target  Target
	props   dialect.Properties
	secrets []string
	tokens  tokenTaker

	ctx    context.Context // ends when Close begins
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// calls is read-locked around each call into librdkafka, which crashes if its handle is destroyed meanwhile.
	calls     sync.RWMutex
	destroyed sync.Once

	down       atomic.Bool
	failures   failures
	statistics atomic.Pointer[statistics]
	unwatched  bool // nothing asks for its routes

	token atomic.Pointer[tokenState]
	// firstToken ends when the first request for a token does, or has been waited for long enough.
	firstToken    context.Context
	askedForToken context.CancelFunc
}

func (h *handle) init(target Target, props kafka.ConfigMap) {
	props["statistics.interval.ms"] = int(statisticsInterval.Milliseconds())
	if h.unwatched {
		props["statistics.interval.ms"] = 0 // they would pile up while it is not polled
	}
	h.target, h.props = target, dialect.Flatten(props)
	h.secrets = h.props.Secrets()
	for _, note := range dialect.Translate(target.Config.Properties).Notes {
		target.Log.Debug(note)
	}
}

func (h *handle) start(tokens tokenTaker) {
	h.tokens = tokens
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.firstToken, h.askedForToken = context.WithTimeout(h.ctx, firstTokenWait)
	if h.props.NeedsToken() {
		h.token.Store(&tokenState{err: errNoTokenYet})
	} else {
		h.token.Store(&tokenState{})
		h.askedForToken()
	}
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
	h.destroyed.Do(destroy)
	h.calls.Unlock()
	h.tasks.Wait()
}

func (h *handle) listener() native.Listener {
	return native.Listener{Log: h.log, Statistics: h.keepStatistics, TokenWanted: func() { h.tasks.Go(h.refreshToken) }}
}

// log passes librdkafka's log on at debug level. It repeats itself at each reconnect; the writer and the consumer log
// each change once, with its cause.
func (h *handle) log(e kafka.LogEvent) {
	message := h.redact(e.Message)
	if e.Tag == "FAIL" && e.Level <= syslogInfo { // A broker's hanging up raises no event.
		h.failures.note(kafka.NewError(kafka.ErrTransport, logThread.ReplaceAllString(message, ""), false))
	}
	h.target.Log.Debug(message, "librdkafka", e.Name, "tag", e.Tag)
}

func (h *handle) keepStatistics(text string) { h.statistics.Store(&statistics{text, time.Now()}) }

func (h *handle) noteError(err kafka.Error) {
	if err.Code() != kafka.ErrAllBrokersDown {
		h.failures.note(kafka.NewError(err.Code(), h.redact(err.Error()), false))
		return
	}
	h.down.Store(true)
	if h.target.OnDown != nil {
		h.target.OnDown()
	}
}

// redact is for what librdkafka, a broker or a token source says. None of them should quote a secret, but a broker's
// login handler may be anybody's.
func (h *handle) redact(text string) string {
	return secret.Redact(secret.Redact(text, h.secrets...), h.token.Load().held.TokenValue)
}

// CloseBriefly closes clients side by side. One whose cluster is dead or frozen is left to end in the background.
func CloseBriefly[C interface{ Close() }](clients ...C) {
	var closing sync.WaitGroup
	for _, c := range clients {
		closing.Go(c.Close)
	}
	wake.Within(context.Background(), time.Second, closing.Wait)
}
