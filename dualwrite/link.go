package dualwrite

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A link feeds one cluster.
type link struct {
	w      *Writer
	name   cluster.Name
	target client.Target

	slots    [2]*slot // indexed by outbox.ProducerKind
	surveyor client.Renewable[*client.Surveyor]

	send     wake.Signal
	resurvey wake.Signal
	create   wake.Signal
	surveyed chan struct{} // closed after the first survey, whatever its result
	tasks    sync.WaitGroup

	// Guarded by the writer's mutex.
	id        string
	err       error // why the cluster is down
	confirmed outbox.Time
	wanted    []string // the missing topics that records wait for
	last      lastSurvey
}

func newLink(w *Writer, name cluster.Name, cfg cluster.Config) (*link, error) {
	l := &link{w: w, name: name, send: wake.New(), resurvey: wake.New(), create: wake.New(), surveyed: make(chan struct{})}
	l.target = client.Target{Config: cfg, Log: w.opts.Logger.With("cluster", name), OnDown: l.resurvey.Ring}
	err := l.renewSurveyor()
	for kind := 0; kind < len(l.slots) && err == nil; kind++ {
		l.slots[kind], err = newSlot(l, outbox.ProducerKind(kind))
	}
	if err != nil {
		l.surveyor.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) renewSurveyor() error { return l.surveyor.Set(client.NewSurveyor(l.target)) }

// discard closes a link that was never run.
func (l *link) discard() {
	l.tasks.Go(l.surveyor.Close)
	for _, s := range l.slots {
		l.tasks.Go(s.producer.Close)
	}
	l.tasks.Wait()
}

func (l *link) run(ctx context.Context) {
	l.tasks.Go(func() { l.surveyUntil(ctx) })
	l.tasks.Go(func() { l.createUntil(ctx) })
	for _, s := range l.slots {
		l.tasks.Go(func() { s.run(ctx) })
		l.tasks.Go(func() { s.watch(ctx) })
	}
	l.tasks.Go(func() { l.watchSurveyor(ctx) })
	// librdkafka's copies come from the C heap of whichever thread makes them, and each thread's stays at its peak.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var buf outbox.SendBuffer
	for ctx.Err() == nil {
		// Taken together with the sends: those that a Rewind has voided must not reach the next producer.
		var sends []outbox.Send
		var producers [2]producer
		l.w.step(func(o *outbox.Outbox, now outbox.Time) {
			sends = o.NextSends(int(l.name), &buf, now)
			for kind, s := range l.slots {
				producers[kind] = s.producer
			}
		})
		for i := range sends {
			if p := producers[sends[i].Producer]; p != nil { // else a Rewind follows
				l.hand(&sends[i], p)
			}
			sends[i].Entries = nil // each keeps all that was read from disk with it
		}
		buf.Reset()
		select {
		case <-l.send:
		case <-ctx.Done():
		}
	}
	l.surveyor.Close()
	l.tasks.Wait()
	l.surveyor.Wait()
}

// hand gives a Send to librdkafka, reading its entries from disk first if need be.
func (l *link) hand(send *outbox.Send, p producer) {
	if len(send.Entries) == 0 && !l.load(send) {
		return
	}
	text := stampText{place: header.PlaceOf(send.Queue.Topic, send.Queue.Partition)}
	queued, err := p.Send(client.Run[*outbox.Ticket]{
		Partition: client.Partition{Topic: send.Queue.Topic, Number: send.Queue.Partition}, Tag: send.Ticket, Len: len(send.Entries),
		Fill: func(i int, r *model.Record) error {
			entry := &send.Entries[i]
			fields, err := record.Unpack(entry.Data, r)
			r.Headers = append(r.Headers, model.Header{Key: stamp.Header, Value: text.of(entry.Stamp, fields, r.Timestamp)})
			return err
		},
	})
	if err == nil || errors.Is(err, client.ErrClosed) { // a Rewind follows a closed producer
		return
	}
	s := l.slots[send.Producer]
	failed := client.Delivery{First: queued, Count: len(send.Entries), Err: err}
	switch {
	case send.Producer == outbox.Gapless:
		failed.Count = 1
	case queued > 0: // part of a batch is waiting for the rest
		s.rebuild.Ring()
		return
	}
	s.report([]client.Report[*outbox.Ticket]{{Tag: send.Ticket, Delivery: failed}})
}

// A stampText formats the headers of a Send into one buffer. Their stamps seldom differ in more than the seq.
type stampText struct {
	place  header.Place
	stream stamp.Stamp // with no Seq
	prefix int         // the length of its text
	text   []byte
}

func (t *stampText) of(s stamp.Stamp, fields []byte, timestamp time.Time) []byte {
	if stream := (stamp.Stamp{Producer: s.Producer, Epoch: s.Epoch, Run: s.Run}); stream != t.stream {
		t.text = s.Append(slices.Grow(t.text[:0], stamp.MaxLen+len(fields)+header.ChecksLen))
		t.stream, t.prefix = stream, bytes.LastIndexByte(t.text, ':')+1
	}
	// A record of format 1 goes as its release would have sent it. With more, it might be too large.
	t.text = strconv.AppendUint(t.text[:t.prefix], s.Seq, 10)
	if fields != nil {
		t.text = header.AppendChecks(append(t.text, fields...), t.place, timestamp)
	}
	return t.text
}

// load reads a Send's entries, and reports whether there are any to send. It has the outbox pass over damage.
func (l *link) load(send *outbox.Send) (ok bool) {
	entries, unreadable, err := l.w.spiller.read(send.Span)
	l.w.step(func(o *outbox.Outbox, now outbox.Time) {
		if unreadable > 0 {
			o.Unreadable(send, send.From+unreadable, now)
		} else if o.Loaded(send, entries, err, now) && err != nil {
			l.w.spiller.readFailed(err)
		}
	})
	return len(send.Entries) > 0
}
