package client

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// The moments that Offsets takes beside times in Unix ms.
const (
	Earliest = int64(kafka.OffsetBeginning)
	Latest   = int64(kafka.OffsetEnd)
)

// Offsets returns each partition's first offset at or after its moment: negative if there is no such record, and
// absent if the partition's leader would not say.
func (g *Group) Offsets(moments map[Partition]int64) (map[Partition]int64, error) {
	offsets := map[Partition]int64{}
	var list []kafka.TopicPartition
	for p, moment := range moments {
		list = append(list, at(p, moment))
	}
	list, err := g.listOffsets(g.client, list, slowTimeout)
	for _, tp := range list {
		if tp.Error == nil && (tp.Offset >= 0 || moments[partitionOf(tp)] >= 0) {
			offsets[partitionOf(tp)] = int64(tp.Offset)
		}
	}
	g.unlisted.note(moments, offsets)
	return offsets, err
}

func (h *binding) listOffsets(lister offsetLister, list []kafka.TopicPartition, timeout time.Duration) ([]kafka.TopicPartition, error) {
	return h.askInParts(list, func(part []kafka.TopicPartition) ([]kafka.TopicPartition, error) {
		return lister.OffsetsForTimes(part, int(timeout.Milliseconds()))
	})
}

// unlisted has the partitions that were left out the last time that their offsets were asked for.
type unlisted struct {
	mu         sync.Mutex
	partitions map[Partition]bool
	ends       []Partition // of the last call of Ends, which need not ask again
}

func (u *unlisted) note(asked, answered map[Partition]int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.partitions == nil {
		u.partitions = map[Partition]bool{}
	}
	for p := range asked {
		if _, ok := answered[p]; ok {
			delete(u.partitions, p)
		} else {
			u.partitions[p] = true
		}
	}
}

func (u *unlisted) noteEnds(asked []Partition, answered map[Partition]int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.ends = slices.DeleteFunc(slices.Clone(asked), func(p Partition) bool { _, ok := answered[p]; return ok })
}

// Unlisted returns the partitions for which Offsets or Ends last had no answer.
func (g *Group) Unlisted() []Partition {
	g.unlisted.mu.Lock()
	defer g.unlisted.mu.Unlock()
	return slices.AppendSeq(slices.Clone(g.unlisted.ends), maps.Keys(g.unlisted.partitions))
}

// A Place is a partition's bounds, and the first offset at or after some time: End if there is no such record.
type Place struct{ Start, End, AtTime int64 }

// Places looks up a time in Unix ms for each partition, or 0 for its start. It leaves out those whose leader would
// not say.
func (g *Group) Places(times map[Partition]int64) (places map[Partition]Place, err error) {
	offsets := func(moment func(ms int64) int64) (map[Partition]int64, error) {
		moments := map[Partition]int64{}
		for p, ms := range times {
			if m := moment(ms); m != 0 {
				moments[p] = m
			}
		}
		return g.Offsets(moments)
	}
	var starts, atTimes map[Partition]int64
	var unstarted error
	var asking sync.WaitGroup
	asking.Go(func() { starts, unstarted = offsets(func(int64) int64 { return Earliest }) })
	// The end comes before the time: a record written between the two must not be skipped.
	ends, err := offsets(func(int64) int64 { return Latest })
	if err == nil {
		atTimes, err = offsets(func(ms int64) int64 { return ms })
	}
	asking.Wait()
	err = cmp.Or(err, unstarted)

	places = map[Partition]Place{}
	for p, ms := range times {
		start, hasStart := starts[p]
		end, hasEnd := ends[p]
		first, hasTime := atTimes[p]
		switch {
		case err != nil || !hasStart || !hasEnd || !hasTime && ms != 0:
			continue
		case ms == 0:
			first = start
		case first < 0:
			first = end
		}
		end = max(end, start) // the start may have been listed later
		places[p] = Place{start, end, first}
	}
	return places, err
}
