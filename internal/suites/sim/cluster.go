package sim

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	topic = "t"
	// requestTimeout is how long a survey or a read waits for a cluster that is silent. Writes wait for good.
	requestTimeout = 2500 * time.Millisecond
	noTimeout      = 0
	// whichever is the incarnation for a request that any will do for.
	whichever = -1
)

// A cluster has one log and one commit for each partition, and the group's coordinator.
type cluster struct {
	*world
	index        int
	replacements int
	restarts     int // rises when it drops its connections
	epoch        int // the leaders'. It rises then too, but goes back with a backup.
	incarnation  int // rises when it or its topic is replaced
	width        int // the topic's partition count, or 0 if there is no topic
	logs         []partitionLog
	commits      []commit
	group        coordinator

	downUntil, frozenUntil, slowUntil, losingUntil, readOnlyUntil time.Duration
}

type partitionLog struct {
	start    int64
	messages []message // by offset, with those that retention has taken
}

func (l *partitionLog) end() int64 { return int64(len(l.messages)) }

// offsetAt returns the offset of the first record whose timestamp is at least since, in Unix ms.
func (l *partitionLog) offsetAt(since int64) int64 {
	offset := l.start
	for offset < l.end() && l.messages[offset].timestamp.Milliseconds() < since {
		offset++
	}
	return offset
}

type message struct {
	number    int
	name      judge.Stamp
	stamp     stamp.Stamp // zero from a plain producer
	origin    *header.Origin
	timestamp time.Duration
	written   time.Duration
	id        lanes.ID
	epoch     int
	damaged   bool // it fails its checksum
}

type commit struct {
	offset   int64
	metadata string
	covers   judge.Knowledge
}

func newCluster(w *world, index, width int) *cluster {
	c := &cluster{world: w, index: index}
	c.remake(width)
	w.watch(c.expireSessions)
	w.watch(c.noteLack)
	return c
}

func (c *cluster) String() string { return string(rune('a' + c.index)) }

// wipe makes it a new, empty cluster.
func (c *cluster) wipe() {
	c.replacements++
	c.restarts++
	c.group = coordinator{}
	c.remake(c.width)
}

func (c *cluster) up() bool { return c.now >= max(c.downUntil, c.frozenUntil) }

func (c *cluster) append(m message, source judge.Source) {
	l := &c.logs[m.name.Partition]
	c.trace("%s appends %v at %d, record %d", c, m.name, l.end(), m.number)
	m.epoch = c.epoch
	l.messages = append(l.messages, m)
	c.judge.Landed(c.index, c.incarnation, m.number, m.name, source)
}

func (c *cluster) trim(partition int, below int64) {
	for l := &c.logs[partition]; l.start < below; l.start++ {
		c.destroy(&l.messages[l.start])
	}
}

func (c *cluster) destroy(m *message) {
	if !m.damaged {
		m.damaged = true
		c.judge.Destroyed(c.index, m.name)
	}
}

func (c *cluster) latency() time.Duration {
	if c.now < c.slowUntil {
		return c.between(100*time.Millisecond, 900*time.Millisecond)
	}
	return c.between(time.Millisecond, 8*time.Millisecond)
}

// call makes a request. The cluster runs serve, and then the process runs done. A cluster that is down, or is no
// longer that incarnation, refuses it. One that is frozen or cut off serves it afterwards, even if the process has
// timed out or died meanwhile.
func (c *cluster) call(from *process, incarnation int, timeout time.Duration, serve func(), done func(ok bool)) {
	answered, began := false, c.now
	answer := func(after time.Duration, ok bool) {
		from.after(after, func() {
			if !answered {
				answered = true
				done(ok)
			}
		})
	}
	var arrive func()
	arrive = func() {
		switch silent := max(c.frozenUntil, from.cutUntil[c.index]); {
		case c.now < silent:
			if timeout != noTimeout && began+timeout < silent {
				answer(max(began+timeout-c.now, 0), false)
			}
			c.after(silent-c.now+c.latency(), arrive)
		case c.now < c.downUntil || incarnation != whichever && incarnation != c.incarnation:
			answer(time.Millisecond, false)
		default:
			serve()
			answer(c.latency(), true)
		}
	}
	c.after(c.latency(), arrive)
}
