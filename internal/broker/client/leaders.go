package client

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Leaders is what a probe has found of some partitions: the leaders that answer for them.
type Leaders struct {
	brokers addresses
	answers map[Partition]leaderAnswer
}

type leaderAnswer struct {
	leader int32
	epoch  *int32 // nil if the broker does not say
}

// addresses has each broker's, by its id.
type addresses map[int32]string

func addressesOf(brokers []kafka.BrokerMetadata) addresses {
	all := addresses{}
	for _, b := range brokers {
		all[b.ID] = fmt.Sprintf("%s:%d", b.Host, b.Port)
	}
	return all
}

// Served returns the partitions whose leaders have answered.
func (l Leaders) Served() []Partition { return slices.Collect(maps.Keys(l.answers)) }

// Leaders asks the leaders of the partitions.
func (g *Group) Leaders(partitions []Partition) Leaders { return g.leaders(g.client, partitions) }

// Leaders is like that of a Group.
func (a *Admin) Leaders(partitions []Partition) Leaders { return a.leaders(a.producer, partitions) }

// An offsetLister is the binding's producer or consumer.
type offsetLister interface {
	OffsetsForTimes(times []kafka.TopicPartition, timeoutMillis int) ([]kafka.TopicPartition, error)
}

func (h *binding) leaders(lister offsetLister, partitions []Partition) Leaders {
	found := Leaders{answers: map[Partition]leaderAnswer{}}
	wanted, topics := map[Partition]bool{}, map[string]bool{}
	for _, p := range partitions {
		wanted[p], topics[p.Topic] = true, true
	}
	led := map[int32][]Partition{}
	for topic := range topics {
		m, err := h.metadata(&topic)
		if err != nil {
			return found
		}
		found.brokers = addressesOf(m.Brokers)
		for _, partition := range m.Topics[topic].Partitions {
			if p := (Partition{Topic: topic, Number: partition.ID}); wanted[p] && partition.Leader >= 0 {
				led[partition.Leader] = append(led[partition.Leader], p)
			}
		}
	}
	// Each is asked apart, since one that is silent would fail a common request.
	var asking sync.WaitGroup
	var mu sync.Mutex
	for leader, some := range led {
		asking.Go(func() {
			answers := map[Partition]leaderAnswer{}
			for _, tp := range h.ends(lister, some, slowTimeout) {
				answers[partitionOf(tp)] = leaderAnswer{leader, tp.LeaderEpoch}
			}
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(found.answers, answers)
		})
	}
	asking.Wait()
	return found
}

// Ends returns where the partitions end, without those for which that cannot be had within a second.
func (g *Group) Ends(partitions []Partition) map[Partition]int64 {
	ends := map[Partition]int64{}
	for _, tp := range g.ends(g.client, partitions, time.Second) {
		ends[partitionOf(tp)] = int64(tp.Offset)
	}
	g.unlisted.noteEnds(partitions, ends)
	return ends
}

func (h *binding) ends(lister offsetLister, partitions []Partition, timeout time.Duration) (ends []kafka.TopicPartition) {
	var list []kafka.TopicPartition
	for _, p := range partitions {
		list = append(list, at(p, Latest))
	}
	list, _ = h.listOffsets(lister, list, timeout) // those without an answer are left out
	for _, tp := range list {
		if tp.Error == nil && tp.Offset >= 0 {
			ends = append(ends, tp)
		}
	}
	return ends
}

// Serves reports whether the survey found a leader for the partition.
func (s Survey) Serves(p Partition) bool {
	topic := s.Topics[p.Topic]
	_, leaderless := slices.BinarySearch(topic.Leaderless, p.Number)
	return p.Number < topic.Partitions && !leaderless
}

// HasBrokers reports whether the cluster listed any broker. It lists none while all are fenced.
func (s Survey) HasBrokers() bool { return len(s.brokers) > 0 }
