// Package route picks a record's partition exactly as librdkafka's partitioners do, which the Go binding does not
// expose. The writer routes once, for both clusters, and keys stay where a plain producer put them.
package route

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"
)

// Default is librdkafka's default partitioner.
const Default = "consistent_random"

type partitioner struct {
	hash func(key []byte) uint32 // nil: every key is spread at random
	// keyless reports whether a key counts as none. Without it every key, even nil, is hashed.
	keyless func(key []byte) bool
}

func isNil(key []byte) bool   { return key == nil }
func isEmpty(key []byte) bool { return len(key) == 0 }

var partitioners = map[string]partitioner{
	"random":            {keyless: isNil},
	"consistent":        {hash: crc32.ChecksumIEEE},
	"consistent_random": {hash: crc32.ChecksumIEEE, keyless: isEmpty},
	"murmur2":           {hash: murmur2},
	"murmur2_random":    {hash: murmur2, keyless: isNil},
	"fnv1a":             {hash: fnv1a},
	"fnv1a_random":      {hash: fnv1a, keyless: isNil},
}

// A Router routes the records of one writer. It is not safe for concurrent use.
type Router struct {
	partitioner
	linger time.Duration
	random *rand.Rand
	sticky map[string]stickyChoice
}

type stickyChoice struct {
	partition int32
	until     time.Duration
}

// New returns the Router for librdkafka's properties partitioner and sticky.partitioning.linger.ms.
func New(name string, linger time.Duration, seed uint64) (*Router, error) {
	p, ok := partitioners[name]
	if !ok {
		return nil, fmt.Errorf("librdkafka has no partitioner %q", name)
	}
	return &Router{
		partitioner: p,
		linger:      linger,
		random:      rand.New(rand.NewPCG(seed, 0)),
		sticky:      map[string]stickyChoice{},
	}, nil
}

// PartitionByID routes a record by its id, as if that were its key. It is never left to chance.
func (r *Router) PartitionByID(id []byte, count int32) int32 {
	hash := r.hash
	if hash == nil {
		hash = crc32.ChecksumIEEE
	}
	return int32(hash(id) % uint32(count))
}

// Partition returns one of a topic's count partitions. Keyless records stick to one for the linger time, which
// makes fuller batches; now is any steadily rising clock.
func (r *Router) Partition(topic string, key []byte, count int32, now time.Duration) int32 {
	switch {
	case r.keyless != nil && r.keyless(key):
		choice, ok := r.sticky[topic]
		if !ok || now >= choice.until {
			choice = stickyChoice{r.random.Int32N(count), now + r.linger}
			r.sticky[topic] = choice
		}
		return choice.partition
	case r.hash == nil:
		return r.random.Int32N(count)
	default:
		return int32(r.hash(key) % uint32(count))
	}
}
