package client

import "github.com/dualkafka/dualkafka/internal/broker/model"

const (
	// queuedOverhead is about what librdkafka takes for a fetched record, beyond its bytes.
	queuedOverhead = 400
	// leastOnWire is about the least to which a stamped record compresses.
	leastOnWire = 16
	// leastFetch is the size of the first fetch. A broker sends one batch whatever the size.
	leastFetch = 4 << 10
)

// A fetchSize finds how much a Reader may ask of a broker at once. That counts compressed bytes, and librdkafka unpacks
// the whole answer: 600 records of 900 KB can come in 150 KB. So it starts small, and grows while the answers prove
// small in memory too.
type fetchSize struct {
	bytes, least, most int
	memory             int // what the unpacked answers may take

	// Since the last decision: the records polled, their cost, and the most and the fewest that were waiting at once.
	records, cost, peak, trough int
}

// see takes a poll's records, and how many more are waiting. behind says that a partition has more than was fetched.
// It reports whether the size has changed.
func (s *fetchSize) see(fetches []model.Fetch, waiting int, behind func() bool) bool {
	dry := waiting == 0
	if s.records == 0 || waiting < s.trough {
		s.trough = waiting
	}
	for _, f := range fetches {
		waiting, s.records = waiting+len(f.Records), s.records+len(f.Records)
		for i := range f.Records {
			r := &f.Records[i]
			s.cost += queuedOverhead + len(r.Key) + len(r.Value)
			for _, h := range r.Headers {
				s.cost += len(h.Value)
			}
		}
	}
	s.peak = max(s.peak, waiting)
	if s.records == 0 || !dry && s.cost < s.memory {
		return false
	}
	mean, was := s.cost/s.records, s.bytes
	// The next fetch is already under way, so a size can double twice before it shows. What always waited is earlier answers.
	small := (s.peak-s.trough)*mean <= s.memory/4
	switch peak := s.peak * mean; {
	case peak > s.memory*3/2:
		s.bytes /= 1 + peak/s.memory
	case small && s.bytes < s.most && behind():
		s.bytes = max(2*s.bytes, s.memory/mean*leastOnWire)
	case small:
		s.bytes = max(s.bytes, s.memory/mean*leastOnWire)
	}
	s.bytes, s.records, s.cost, s.peak = min(max(s.bytes, s.least), s.most), 0, 0, 0
	return s.bytes != was
}
