package lanes

import "github.com/dualkafka/dualkafka/internal/codec/checkpoint"

// scanning reports whether lane c has yet to reach an offset that was adopted from another consumer. The other lane
// waits meanwhile, since only the scan tells which of its records that consumer had.
func (p *Partition[P]) scanning(c int) bool { return !p.begun && p.lanes[c].next < p.lanes[c].adopted }

// giveUpScan lets the other lane be read, with what marks there are, once the scanned one has long been lost.
func (p *Partition[P]) giveUpScan(now Time) {
	for c, l := range p.lanes {
		if p.scanning(c) && l.health.Lost && now >= l.health.LostAt+p.cfg.GapTimeout {
			p.begun = true
		}
	}
}

// scan counts a record below an adopted offset as delivered. What the lane lacks there stays an open gap.
func (p *Partition[P]) scan(d Delivery[P], now Time) {
	if p.begun || d.Stamp.IsZero() {
		return
	}
	p.applied[Scanned]++
	p.passOver(&d.Record)
	s, seq := p.streamOf(&d, now), d.Stamp.Seq
	if seq <= s.Mark {
		s.Gaps.Fill(seq)
	} else if seq-1 > s.Mark {
		s.Gaps = append(s.Gaps, checkpoint.Range{First: s.Mark + 1, Last: seq - 1})
	}
	s.limitGaps()
	s.Mark, s.producer.newest = max(s.Mark, seq), max(s.producer.newest, s.Epoch)
}
