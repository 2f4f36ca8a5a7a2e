// Package model has Kafka's own things as plain data: what goes into package client and comes out of it. The cores
// and the codecs share these types, and so need not link librdkafka.
package model

import (
	"bytes"
	"slices"
	"time"
)

// A Partition names a partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

// A Record is what a producer gives. A nil key or value is null, and differs from an empty one.
type Record struct {
	Key, Value []byte
	Headers    []Header
	// Timestamp is zero if there is none.
	Timestamp time.Time
}

// A Header is one of a record's. Several may have the same key.
type Header struct {
	Key   string
	Value []byte
}

// AppendHeader appends to a slice that is being reused. The last record has mostly left the same key in that place, and
// no new string is then made.
func AppendHeader(headers []Header, key, value []byte) []Header {
	headers = slices.Grow(headers, 1)[:len(headers)+1]
	h := &headers[len(headers)-1]
	if h.Key != string(key) {
		h.Key = string(key)
	}
	h.Value = value
	return headers
}

// Header returns the last header with a key, or nil.
func (r *Record) Header(key string) *Header {
	for i := range slices.Backward(r.Headers) {
		if r.Headers[i].Key == key {
			return &r.Headers[i]
		}
	}
	return nil
}

// Fetched is a record in a log.
type Fetched struct {
	Record
	Offset int64
	// LeaderEpoch is negative if the broker gives none.
	LeaderEpoch int32
	// AppendTime says that the broker has set the timestamp.
	AppendTime bool
}

// Clone returns a copy that shares no bytes with f.
func (f Fetched) Clone() *Fetched {
	f.Key, f.Value, f.Headers = bytes.Clone(f.Key), bytes.Clone(f.Value), slices.Clone(f.Headers)
	for i := range f.Headers {
		f.Headers[i].Value = bytes.Clone(f.Headers[i].Value)
	}
	return &f
}

// A Fetch is the next records of one partition. They, and all that they point to, are valid until the next poll.
type Fetch struct {
	Partition
	Records []Fetched
	// AtEnd says that the partition has nothing after them. It ends at End, which transaction markers may put further on.
	AtEnd bool
	End   int64
}

// A Group is a consumer group as its coordinator sees it.
type Group struct {
	// Stable is false during a rebalance, and for a group with no members.
	Stable  bool
	Members []Member
}

// A Member is one of a Group's. Its partitions are known only while the group is stable.
type Member struct {
	ClientID, InstanceID, MemberID, Host string
	Partitions                           []Partition
}
