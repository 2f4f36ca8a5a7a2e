package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/repair"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A copier copies to one cluster, a topic at a time. Each job has clients of its own, so none is there to get stuck while
// nothing is lacking.
type copier struct {
	*Watcher
	to cluster.Name
}

func (cp *copier) run(ctx context.Context) {
	for wake.Sleep(ctx, cp.tick) == nil {
		for _, t := range cp.watched() {
			if ctx.Err() == nil && !slices.ContainsFunc(t.in[:], func(d description) bool { return cp.obstacle(d) != "" }) {
				cp.mend(ctx, t)
			}
		}
	}
}

// mend copies what is due of a topic. A partition whose last job failed has one to itself, lest it fail the others' again.
func (cp *copier) mend(ctx context.Context, t topic) {
	var sound, failing []*partition
	for _, p := range t.partitions {
		p.with(func(l *ledger.Ledger) {
			if l.Failing(int(cp.to)) {
				failing = append(failing, p)
			} else {
				sound = append(sound, p)
			}
		})
	}
	ok := cp.job(ctx, t, sound...)
	for _, p := range failing {
		ok = ok && cp.job(ctx, t, p)
	}
}

// job reports whether nothing went wrong.
func (cp *copier) job(ctx context.Context, t topic, partitions ...*partition) bool {
	c, extents := int(cp.to), map[client.Partition]audit.Extent{}
	for _, p := range partitions {
		p.with(func(l *ledger.Ledger) {
			if e := l.Due(c, cp.now()); !e.Empty() {
				extents[p.Partition] = audit.Extent(e)
			}
		})
	}
	if len(extents) == 0 {
		return true
	}
	damaged, err := cp.copy(ctx, t, extents)
	if err != nil && ctx.Err() == nil {
		cp.targets[c].Log.Warn("copying has failed, and will be tried again", "topic", t.name, "error", err)
	}
	for id := range extents {
		outcome := ledger.Done
		if err != nil {
			outcome = ledger.Failed
		} else if damaged[id] {
			outcome = ledger.DoneButDamaged
		}
		t.partitions[id.Number].with(func(l *ledger.Ledger) { l.Finish(c, outcome, cp.now()) })
	}
	return err == nil
}

// copy returns the partitions in which it met damage.
func (cp *copier) copy(ctx context.Context, t topic, extents map[client.Partition]audit.Extent) (damaged map[client.Partition]bool, err error) {
	c, from := int(cp.to), 1-cp.to
	reader, err := client.NewScanner(cp.targets[from])
	if err != nil {
		return nil, fmt.Errorf("cluster %s: %w", from, err)
	}
	defer client.CloseBriefly(reader)
	told := false
	sender := repair.NewSender(repair.SenderOptions{
		Target: cp.targets[c], Topics: []client.TopicDescription{t.in[c].TopicDescription}, Timeout: cp.opts.Timeout, MaxRate: cp.opts.MaxRate,
		Copied: func(*audit.Copy) { cp.counts[c].copied.Add(1) },
		Refused: func(refused *audit.Copy, reason error) {
			if !told {
				cp.targets[c].Log.Warn("a copy was refused, and will not be sent again; see dualctl check, and then dualctl repair",
					"topic", t.name, "partition", refused.Number, "stamp", refused.Stamp, "error", reason)
			}
			told = true
			p := t.partitions[refused.Number]
			p.with(func(l *ledger.Ledger) { l.Refused(c, recordOf(refused.Fetched, p.place)) })
		},
	})
	defer sender.Close()
	damaged = map[client.Partition]bool{}
	var failure error
	err = audit.Scanner{Reader: reader, Timeout: cp.opts.Timeout}.Scan(ctx, extents, audit.Visitor{
		Record: func(id client.Partition, m *model.Fetched) (bool, error) {
			p := t.partitions[id.Number]
			r, take := recordOf(m, p.place), false
			p.with(func(l *ledger.Ledger) { take = l.Take(c, r) })
			if take {
				failure = sender.Add(ctx, audit.NewCopy(id, m, r.Stamp, t.in[from].clusterID, t.in[from].ID))
			}
			return false, failure
		},
		Damage: func(id client.Partition, _ audit.Damage) bool {
			damaged[id] = true
			return false
		},
	})
	switch {
	case failure != nil:
		return nil, failure
	case err != nil:
		return nil, fmt.Errorf("reading cluster %s: %w", from, err)
	default:
		return damaged, sender.Flush(ctx)
	}
}
