package client

import (
	"cmp"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	// A broker stores a commit as one batch of records, and takes 1 MiB in a batch by default.
	commitBytes = 512 << 10
	// commitOverhead is more than a partition's record needs beside its metadata and topic, if the group has a usual name.
	commitOverhead = 128
)

// Commit writes commits, in as many requests as the broker needs, and returns the partitions that took theirs. It has
// no timeout: with the coordinator gone, it can take a minute. Only a Member can commit to a group that has members.
func (c *consumer) Commit(commits map[Partition]Commit) (done []Partition, err error) {
	var list []kafka.TopicPartition
	for p, commit := range commits {
		tp := at(p, commit.Offset)
		tp.Metadata = &commit.Metadata
		list = append(list, tp)
	}
	for len(list) > 0 {
		n, size := fitting(list, cmp.Or(c.commitRoom.Load(), commitBytes))
		taken, failure := c.commit(list[:n])
		if Code(failure) == kafka.ErrInvalidCommitOffsetSize && n > 1 {
			c.commitRoom.Store(size / 2)
			continue
		}
		done, err, list = append(done, taken...), cmp.Or(err, failure), list[n:]
		if failure != nil && len(taken) == 0 && !TooLarge(failure) {
			break // the rest would only wait as long for the same answer
		}
	}
	return done, err
}

// fitting returns how many of the first commits fit in room bytes, which is at least one, and their size.
func fitting(list []kafka.TopicPartition, room int64) (n int, size int64) {
	for ; n < len(list); n++ {
		next := size + int64(len(*list[n].Metadata)+len(*list[n].Topic)+commitOverhead)
		if n > 0 && next > room {
			break
		}
		size = next
	}
	return n, size
}

func (c *consumer) commit(list []kafka.TopicPartition) (done []Partition, err error) {
	if err := c.call(func() (err error) { list, err = c.client.CommitOffsets(list); return err }); err != nil {
		return nil, err
	}
	for _, tp := range list {
		if tp.Error == nil {
			done = append(done, partitionOf(tp))
		} else if !TooLarge(err) {
			err = partitionError(tp)
		}
	}
	return done, err
}

// TooLarge reports whether a Commit failed for the size of some partition's metadata.
func TooLarge(err error) bool {
	return slices.Contains([]kafka.ErrorCode{kafka.ErrOffsetMetadataTooLarge, kafka.ErrInvalidCommitOffsetSize}, Code(err))
}
