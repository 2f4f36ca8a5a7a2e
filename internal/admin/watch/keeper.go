package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	// A saved state has the room that a broker gives a commit's metadata by default, and less if one refuses that.
	mostSaved, leastSaved = 4096, 256
	// refreshTime keeps the commits of idle partitions from expiring.
	refreshTime = time.Hour
)

// A keeper loads the ledgers from one cluster, and saves them there. Without it a restart reads more, and nothing is lost.
type keeper struct {
	*Watcher
	name cluster.Name

	group     *client.Group // nil until needed
	connected time.Time
	causes    client.Causes
	listed    bool // the topics that have saved states
	limit     int
	// stored has what the cluster holds of each partition that has been loaded. No other is saved.
	stored map[*partition]stored
}

type stored struct {
	text string
	at   time.Time
}

func newKeeper(w *Watcher, name cluster.Name) *keeper {
	return &keeper{Watcher: w, name: name, limit: mostSaved, listed: len(w.opts.Topics) > 0, stored: map[*partition]stored{}}
}

func (k *keeper) run(ctx context.Context) {
	for k.unloaded[k.name].Wait(ctx, k.upkeep) {
		k.keep(k.load, k.save, k.list)
	}
	k.keep(k.save)
	if k.group != nil {
		client.CloseBriefly(k.group)
	}
}

// keep does the steps up to the first that fails, with the partitions that the cluster has.
func (k *keeper) keep(steps ...func([]*partition) error) {
	var partitions []*partition
	for _, t := range k.watched() {
		partitions = append(partitions, t.partitions[:min(t.in[k.name].Partitions, len(t.partitions))]...)
	}
	k.mu.Lock()
	reached := k.clusters[k.name].err == nil
	k.mu.Unlock()
	if !reached {
		return
	}
	err := k.connect()
	for _, step := range steps {
		if err == nil {
			err = step(partitions)
		}
	}
	if err == nil {
		k.causes = client.Causes{}
		return
	}
	for _, p := range partitions {
		p.asked[k.name].Store(true)
	}
	if k.causes.Add(err) {
		k.targets[k.name].Log.Warn("cannot load or save the watch's place, so a restart may read more", "group", Group, "error", err)
	}
	if k.group != nil && time.Since(k.connected) > leastClientAge {
		client.CloseBriefly(k.group)
		k.group = nil
	}
}

func (k *keeper) connect() (err error) {
	if k.group == nil {
		k.group, err = client.NewGroup(k.targets[k.name], Group)
		k.connected = time.Now()
	}
	return err
}

// list includes the topics that were watched before, whether or not their last records have stamps.
func (k *keeper) list([]*partition) error {
	if k.listed {
		return nil
	}
	topics, err := k.group.CommittedTopics()
	for _, name := range topics {
		k.include(name)
	}
	k.listed = err == nil
	return err
}

func (k *keeper) load(partitions []*partition) error {
	kept, fresh := map[*partition]stored{}, map[client.Partition]*partition{}
	for _, p := range partitions {
		if s, loaded := k.stored[p]; loaded {
			kept[p] = s
		} else {
			fresh[p.Partition] = p
		}
	}
	k.stored = kept
	if len(fresh) == 0 {
		return nil
	}
	commits, err := k.group.Committed(slices.Collect(maps.Keys(fresh)))
	if err != nil {
		return err
	}
	for id, p := range fresh {
		p.with(func(l *ledger.Ledger) {
			if commits[id].Offset < 0 {
				return
			}
			if err := l.Resume(int(k.name), commits[id].Metadata, k.now()); err != nil {
				k.targets[k.name].Log.Warn("the saved place is passed over", "topic", id.Topic, "partition", id.Number, "error", err)
			}
		})
		k.stored[p] = stored{}
		p.asked[k.name].Store(true)
	}
	return nil
}

func (k *keeper) save(partitions []*partition) error {
	c, commits, owners := int(k.name), map[client.Partition]client.Commit{}, map[client.Partition]*partition{}
	for _, p := range partitions {
		last, loaded := k.stored[p]
		p.with(func(l *ledger.Ledger) {
			if text, fits := l.Save(c, k.limit); loaded && fits && (text != last.text || time.Since(last.at) > refreshTime) {
				commits[p.Partition], owners[p.Partition] = client.Commit{Offset: l.Standing(c).Next, Metadata: text}, p
			}
		})
	}
	done, err := k.group.Commit(commits)
	for _, id := range done {
		k.stored[owners[id]] = stored{commits[id].Metadata, time.Now()}
	}
	if client.TooLarge(err) && k.limit > leastSaved {
		k.limit /= 2
		return k.save(partitions)
	}
	return err
}
