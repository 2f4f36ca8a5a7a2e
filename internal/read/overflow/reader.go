package overflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// mostSkipped is how many bytes of other records are read through on the way to a chunk. A new fetch brings about as many.
const mostSkipped = 1 << 20

var errGone = errors.New("its records in the topic " + checkpoint.CompanionTopic + " are gone")

// A Reader reads overflows from one cluster. Most groups never have any, so its client is made at the first.
type Reader struct {
	Target client.Target

	reader *client.Reader
}

// A Result is an overflow, or why it cannot be had.
type Result struct {
	Overflow []byte
	Err      error
}

// Read returns what each partition's reference points to, and leaves out those that point to nothing. A group's overflows
// lie close together, so it reads them in one pass.
func (r *Reader) Read(refs map[client.Partition]checkpoint.OverflowRef) map[client.Partition]Result {
	wanted := map[int32][]int64{}
	for _, ref := range refs {
		for _, chunk := range ref.Chunks {
			wanted[chunk.Partition] = append(wanted[chunk.Partition], chunk.Offset)
		}
	}
	var err error
	if len(wanted) > 0 && r.reader == nil {
		r.reader, err = client.NewReader(r.Target)
	}
	values := map[checkpoint.Chunk][]byte{}
	for number, offsets := range wanted {
		if err == nil { // or each would wait for the same failure
			slices.Sort(offsets)
			err = r.collect(number, offsets, values)
		}
	}
	results := map[client.Partition]Result{}
	for id, ref := range refs {
		var overflow []byte
		for _, chunk := range ref.Chunks {
			overflow = append(overflow, values[chunk]...)
			delete(values, chunk)
		}
		if ref.Holds(overflow) {
			results[id] = Result{Overflow: overflow}
		} else if len(ref.Chunks) > 0 {
			results[id] = Result{Err: cmp.Or(err, errGone)}
		}
	}
	return results
}

// collect adds the values of the records at some rising offsets, but for those that are missing or damaged.
func (r *Reader) collect(number int32, offsets []int64, values map[checkpoint.Chunk][]byte) (err error) {
	p := client.Partition{Topic: checkpoint.CompanionTopic, Number: number}
	defer r.reader.Stop(p)
	for len(offsets) > 0 {
		if offsets, err = r.fetch(p, offsets, values); err != nil {
			return fmt.Errorf("topic %s, partition %d: %w", p.Topic, p.Number, err)
		}
	}
	return nil
}

// fetch reads on from the first of the offsets. It returns those that are left, if they are far ahead.
func (r *Reader) fetch(p client.Partition, offsets []int64, values map[checkpoint.Chunk][]byte) (left []int64, _ error) {
	from, skipped := offsets[0], 0
	if err := r.reader.Start(p, from); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		fetches, err := r.reader.Poll(20 * time.Millisecond)
		for _, f := range fetches {
			for i := range f.Records {
				record := &f.Records[i]
				if record.Offset < from {
					return nil, nil // the log is shorter than that, and is being read from its start
				}
				passed, found := slices.BinarySearch(offsets, record.Offset)
				skipped += len(record.Value)
				if found {
					values[checkpoint.Chunk{Partition: p.Number, Offset: record.Offset}] = slices.Clone(record.Value)
					passed, skipped = passed+1, 0
				}
				offsets, deadline = offsets[passed:], time.Now().Add(timeout)
			}
			if f.AtEnd {
				return nil, nil
			}
		}
		if len(offsets) == 0 || skipped > mostSkipped {
			return offsets, nil
		}
		if _, damaged := errors.AsType[*client.Damage](err); err != nil && !damaged && !errors.Is(err, client.ErrDisconnected) {
			return nil, err
		}
	}
	return nil, errors.New("no answer in time")
}

// Close destroys the client, if one was made.
func (r *Reader) Close() {
	if r.reader != nil {
		r.reader.Close()
	}
}
