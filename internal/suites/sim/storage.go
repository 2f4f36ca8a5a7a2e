package sim

import (
	"slices"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

var storageFaults = []fault{
	{"fault: batch damaged", func(t target) bool { return t.cluster.damage() }},
	{"fault: cluster restored from a backup", func(t target) bool {
		backup := t.cluster.backUp()
		t.later(t.between(0, t.lasts), func() {
			if t.cluster.restore(backup) {
				t.takeDown(t.cluster)
				t.later(t.lasts, func() {})
			}
		})
		return true
	}},
}

// damage ruins a few records in a row, most often among the newest.
func (c *cluster) damage() (done bool) {
	for p := range c.width {
		l := &c.logs[p]
		if l.start == l.end() {
			continue
		}
		first := max(l.start, l.end()-1-c.random.Int64N(pick(&c.schedule, 1, 5, l.end())))
		last := min(l.end()-1, first+c.random.Int64N(4))
		c.trace("%s has offsets %d to %d of partition %d damaged", c, first, last, p)
		for offset := first; offset <= last; offset++ {
			c.destroy(&l.messages[offset])
		}
		done = true
	}
	c.judge.Troubled(judge.Trimmed, c.index, 0)
	return done
}

type backup struct {
	incarnation, epoch int
	logs               []partitionLog
	commits            []commit
}

func (c *cluster) backUp() backup {
	b := backup{c.incarnation, c.epoch, slices.Clone(c.logs), slices.Clone(c.commits)}
	for p := range b.logs {
		b.logs[p].messages = slices.Clone(b.logs[p].messages)
	}
	return b
}

// restore takes the logs and the commits back, under the same ids. It keeps no group's members.
func (c *cluster) restore(b backup) bool {
	if b.incarnation != c.incarnation {
		return false
	}
	c.trace("%s is restored", c)
	for p := range c.logs {
		c.trim(p, c.logs[p].end())
		for _, m := range b.logs[p].messages[b.logs[p].start:] {
			if !m.damaged {
				c.judge.Revived(m.name)
			}
		}
	}
	c.logs, c.commits, c.epoch, c.group = b.logs, b.commits, b.epoch, coordinator{}
	c.judge.Troubled(judge.Restored, c.index, 0)
	return true
}
