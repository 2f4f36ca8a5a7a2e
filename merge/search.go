package merge

import (
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
)

const (
	// sampleSize is how many offsets are read at each step of a search.
	sampleSize = 200
	// searchPatience is how long the searches may go without a record.
	searchPatience = 5 * time.Second
)

// A search looks for the first record that was written since a group began. A broker finds that by timestamp, and so
// passes over records to which the application gave old ones. The search goes back from there by the writers' clocks,
// in strides that double and then halve, until the sample just below what it has found has nothing so new.
type search struct {
	since      time.Duration
	place      header.Place
	low, found int64 // the answer is between them
	stride     int64
	// The sample is the offsets from next up to end.
	next, end int64
}

// aim picks the next sample, and reports whether there is one to read.
func (s *search) aim() bool {
	s.end = s.found
	if s.found-s.low > sampleSize {
		s.end = max(s.found-s.stride, (s.low+s.found)/2)
	}
	s.next = max(s.end-sampleSize, s.low)
	return s.next < s.end
}

// see takes the record at an offset, or nil for the log's end. It reports whether the sample has had its say.
func (s *search) see(offset int64, m *model.Fetched) (over bool) {
	switch inSample := m != nil && offset < s.end; {
	case inSample && header.Read(m, s.place).Time >= s.since:
		s.found, s.stride = offset, 2*s.stride+sampleSize
	case inSample && offset+1 < s.end:
		return false
	default:
		s.low = s.end
	}
	return true
}

// searchBack returns, for each partition, the offset from which its records were written at its time in Unix ms or later.
func (s *source) searchBack(times map[client.Partition]int64, places map[client.Partition]client.Place) (map[client.Partition]int64, error) {
	found, open := map[client.Partition]int64{}, map[client.Partition]*search{}
	var due []client.Partition
	for id, ms := range times {
		if at, ok := places[id]; ok && at.Start == at.AtTime {
			found[id] = at.AtTime
		} else if ok {
			open[id] = &search{since: time.Duration(ms) * time.Millisecond, place: header.PlaceOf(id.Topic, id.Number), low: at.Start, found: at.AtTime}
			due = append(due, id)
		}
	}
	if len(open) == 0 {
		return found, nil
	}
	reader, err := client.NewReader(s.target)
	if err != nil {
		return found, err
	}
	defer s.c.tasks.Go(reader.Close)

	reading, heard := map[client.Partition]bool{}, time.Now()
	see := func(id client.Partition, offset int64, m *model.Fetched) {
		heard = time.Now()
		if reading[id] && open[id].see(offset, m) {
			reading[id], due = false, append(due, id)
		}
	}
	for len(open) > 0 && s.c.life.Err() == nil {
		for _, id := range due {
			reader.Stop(id)
			reading[id] = open[id].aim()
			if reading[id] {
				err = errors.Join(err, reader.Start(id, open[id].next))
			} else {
				found[id] = open[id].found
				delete(open, id)
			}
		}
		due = nil
		if err != nil || len(open) == 0 {
			break
		}
		fetches, failure := reader.Poll(pollTimeout)
		for _, f := range fetches {
			for i := range f.Records {
				see(f.Partition, f.Records[i].Offset, &f.Records[i])
			}
			if f.AtEnd {
				see(f.Partition, f.End, nil)
			}
		}
		if time.Since(heard) > searchPatience {
			return found, errors.Join(fmt.Errorf("the records of %d partitions cannot be read to find where the group began", len(open)), failure)
		}
	}
	return found, err
}
