package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// patience is how long the topics that are read together wait for one that gives nothing, and how long a cluster may take
// to describe them.
const patience = 5 * time.Second

// A follower reads one cluster in rounds: it asks where the logs end, and reads to there.
type follower struct {
	*Watcher
	name   cluster.Name
	target client.Target

	group     *client.Group // nil while there are no clients
	reader    *client.Reader
	connected time.Time
	failed    bool // the clients have, since they were made
	causes    client.Causes

	id        string
	described time.Time
	discovery discovery
	// apart has the topics that are read by themselves, since a read that they were part of has failed. The error of a
	// fetch names no topic.
	apart map[string]retry
}

type retry struct {
	at   time.Time
	told bool
}

func newFollower(w *Watcher, name cluster.Name) *follower {
	return &follower{Watcher: w, name: name, target: w.targets[name], apart: map[string]retry{}, discovery: discovery{least: w.upkeep}}
}

func (f *follower) connect() error {
	reader, err := client.NewScanner(f.target)
	if err != nil {
		return err
	}
	group, err := client.NewGroup(f.target, Group)
	if err != nil {
		reader.Close()
		return err
	}
	f.group, f.reader, f.connected, f.failed = group, reader, time.Now(), false
	return nil
}

func (f *follower) disconnect() {
	if f.group != nil {
		client.CloseBriefly[interface{ Close() }](f.group, f.reader)
		f.group, f.reader = nil, nil
	}
}

func (f *follower) run(ctx context.Context) error {
	defer f.disconnect()
	for lost := false; ; {
		next := time.Now().Add(f.tick)
		fatal, err := f.round(ctx)
		switch {
		case fatal:
			return err
		case ctx.Err() != nil:
			return nil
		case err != nil:
			f.lose(f.name, err)
			f.failed, f.described, lost = true, time.Time{}, true
			if f.causes.Add(err) {
				f.target.Log.Warn("cannot read the cluster", "error", err)
			}
		case lost:
			f.causes, lost = client.Causes{}, false
			f.target.Log.Info("the cluster is back")
		}
		if wake.Sleep(ctx, time.Until(next)) != nil {
			return nil
		}
	}
}

func (f *follower) round(ctx context.Context) (fatal bool, err error) {
	if f.failed && time.Since(f.connected) > leastClientAge {
		f.disconnect()
	}
	if f.group == nil {
		if err := f.connect(); err != nil {
			return false, err
		}
	}
	survey, err := f.group.Survey(nil)
	if err != nil {
		return false, err
	}
	if fatal, err := f.identify(f.name, survey.ClusterID); err != nil {
		return fatal, err
	}
	samples, err := f.describeTopics(ctx, survey.ClusterID)
	if err != nil {
		return false, err
	}
	reads, err := f.begin(samples)
	if err != nil {
		return false, err
	}
	f.readAll(ctx, reads)
	return false, nil
}

// describeTopics does so if it is time. It returns the partitions of other topics in which to look for stamps.
func (f *follower) describeTopics(ctx context.Context, id string) (samples []client.Partition, err error) {
	due := id != f.id || time.Since(f.described) >= f.upkeep
	var watched, others []string
	for _, t := range f.watched() {
		watched, due = append(watched, t.name), due || !t.in[f.name].given
	}
	if !due {
		return nil, nil
	}
	if len(f.opts.Topics) == 0 {
		_, all, err := f.group.List(patience)
		if err != nil {
			return nil, fmt.Errorf("listing the topics: %w", err)
		}
		others = f.discovery.due(all, watched)
		maps.DeleteFunc(f.apart, func(name string, _ retry) bool { return !among(all, name) })
	}
	described := map[string]client.TopicDescription{}
	for some := range slices.Chunk(slices.Concat(watched, others), 200) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		more, err := f.group.DescribeTopics(ctx, some)
		cancel()
		if err != nil {
			return nil, fmt.Errorf("describing the topics: %w", err)
		}
		maps.Copy(described, more)
	}
	f.id, f.described = id, time.Now()
	f.describe(f.name, id, described)
	for _, name := range others {
		samples = append(samples, f.discovery.sample(name, described[name])...)
	}
	return samples, nil
}

// A read is what is left to read of a partition in this round.
type read struct {
	audit.Extent
	*partition // nil for a sample
}

// begin asks for the bounds of the logs, and the ledgers what to read of them.
func (f *follower) begin(samples []client.Partition) (map[client.Partition]*read, error) {
	c, topics, served := int(f.name), f.watched(), slices.Clone(samples)
	for _, t := range topics {
		served = append(served, servedOf(t.name, t.in[c].TopicDescription)...)
	}
	asked := f.now()
	bounds, err := f.bounds(served)
	if err != nil {
		return nil, err
	}
	reads := map[client.Partition]*read{}
	for _, id := range samples {
		if e, ok := f.discovery.tail(id, bounds[id]); ok {
			reads[id] = &read{Extent: e}
		}
	}
	for _, t := range topics {
		d := t.in[c]
		log := ledger.Log{Clock: time.Now().UnixMilli(), Expiry: audit.Expiry(d.TopicDescription)}
		for _, p := range t.partitions {
			e, answered := bounds[p.Partition]
			log.ID, log.Extent, log.Absent = d.clusterID+"/"+d.ID, ledger.Extent(e), d.counted() && int(p.Number) >= d.Partitions
			if log.Absent {
				log.ID = d.clusterID
			}
			ready := answered && p.asked[c].Load() && !time.Now().Before(f.apart[t.name].at)
			f.unloaded[c].RingIf(answered && !p.asked[c].Load())
			p.with(func(l *ledger.Ledger) {
				if !ready && !log.Absent {
					l.Down(c)
				} else if e := l.Begin(c, log, asked); !e.Empty() {
					reads[p.Partition] = &read{audit.Extent(e), p}
				}
			})
		}
	}
	return reads, nil
}

// servedOf returns the partitions that can be read. One without a leader would fail a request for all.
func servedOf(topic string, d client.TopicDescription) (served []client.Partition) {
	for n, inSync := range d.InSync {
		if inSync > 0 && !d.Compacted() {
			served = append(served, client.Partition{Topic: topic, Number: int32(n)})
		}
	}
	return served
}

// bounds leaves out the partitions whose leaders would not say.
func (f *follower) bounds(partitions []client.Partition) (map[client.Partition]audit.Extent, error) {
	fromStart := map[client.Partition]int64{}
	for _, p := range partitions {
		fromStart[p] = 0
	}
	places, err := f.group.Places(fromStart)
	if err != nil {
		return nil, fmt.Errorf("asking where the logs end: %w", err)
	}
	bounds := map[client.Partition]audit.Extent{}
	for p, place := range places {
		bounds[p] = audit.Extent{Start: place.Start, End: max(place.Start, place.End)}
	}
	if len(bounds) < len(partitions) {
		f.failed, f.described = true, time.Time{}
	}
	return bounds, nil
}

// readAll reads the topics together, but for those that are in doubt. It stops at a failure, which may be the cluster's.
// Denials may take one tick of the round.
func (f *follower) readAll(ctx context.Context, reads map[client.Partition]*read) {
	together, alone := map[client.Partition]*read{}, map[string]map[client.Partition]*read{}
	for id, r := range reads {
		switch again, apart := f.apart[id.Topic]; {
		case !apart:
			together[id] = r
		case time.Now().Before(again.at):
		case alone[id.Topic] == nil:
			alone[id.Topic] = map[client.Partition]*read{id: r}
		default:
			alone[id.Topic][id] = r
		}
	}
	defer func() {
		for id := range together {
			f.discovery.missed(id.Topic)
		}
		for name := range alone {
			f.discovery.missed(name)
		}
	}()
	if f.read(ctx, together, min(patience, f.opts.Timeout)) != nil {
		for id := range together {
			f.apart[id.Topic] = retry{}
		}
		return
	}
	until := time.Now().Add(f.tick)
	for name, some := range alone {
		delete(alone, name)
		err := f.read(ctx, some, f.opts.Timeout)
		if err == nil {
			delete(f.apart, name)
			continue
		}
		if !f.apart[name].told {
			f.target.Log.Warn("cannot read the topic", "topic", name, "error", err)
		}
		f.apart[name] = retry{time.Now().Add(f.upkeep), true}
		denied := client.Code(err) == client.TopicDenied
		f.failed = f.failed || !denied
		if !denied || time.Now().After(until) {
			return
		}
	}
}

// read leaves in reads those that it has not finished. A backlog takes several rounds, so that the other logs' ends are
// asked for meanwhile.
func (f *follower) read(ctx context.Context, reads map[client.Partition]*read, timeout time.Duration) error {
	c, extents := int(f.name), map[client.Partition]audit.Extent{}
	for id, r := range reads {
		extents[id] = r.Extent
	}
	ctx, cancel := context.WithTimeout(ctx, timeout+patience)
	defer cancel()
	err := audit.Scanner{Reader: f.reader, Timeout: timeout}.Scan(ctx, extents, audit.Visitor{
		Record: func(id client.Partition, m *model.Fetched) (enough bool, _ error) {
			p := reads[id].partition
			if p == nil {
				return f.findsStamp(id, m), nil
			}
			f.counts[c].read.Add(1)
			r, now := recordOf(m, p.place), f.now()
			p.with(func(l *ledger.Ledger) { enough = !l.Add(c, r, now) })
			return enough, nil
		},
		Damage: func(id client.Partition, d audit.Damage) bool {
			if p := reads[id].partition; p != nil {
				f.target.Log.Warn("offsets are damaged, and their records count as lacking", "topic", id.Topic, "partition", id.Number, "first", d.First, "last", d.Last)
				p.with(func(l *ledger.Ledger) { l.Damaged(c) })
			}
			return false
		},
		Passed: func(id client.Partition, passed audit.Extent) {
			if p := reads[id].partition; p != nil {
				p.with(func(l *ledger.Ledger) { l.Passed(c, passed.End) })
			}
			if passed.End == reads[id].End {
				delete(reads, id)
			}
		},
	})
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return err
}
