package audit

import (
	"math"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// maxHoles bounds the holes that are listed for a partition. All are counted.
const maxHoles = 100

// Counts are of distinct records.
type Counts struct {
	Both  uint64 `json:"both"`
	OnlyA uint64 `json:"only_a"`
	OnlyB uint64 `json:"only_b"`
	// Missing are the holes in both clusters.
	Missing uint64 `json:"missing"`
	// Unstamped records cannot be matched, so those of both clusters are added up.
	Unstamped uint64 `json:"unstamped"`
	// Trimmed are in one cluster, and older than the start of the other's log.
	Trimmed uint64 `json:"trimmed"`
	// Damaged are the offsets that cannot be read, in the two clusters together. Their records count as lacking there.
	Damaged uint64 `json:"damaged"`
	// Unaccounted are those of them for which no whole copy was found, and that do not show as Missing.
	Unaccounted uint64 `json:"unaccounted"`
}

// Sound reports whether neither cluster has a hole, or damage that may hide one.
func (c Counts) Sound() bool {
	return c.OnlyA == 0 && c.OnlyB == 0 && c.Missing == 0 && c.Unaccounted == 0
}

// Lacking returns how many records a cluster lacks that the other has.
func (c Counts) Lacking(name cluster.Name) uint64 { return [2]uint64{c.OnlyB, c.OnlyA}[name] }

func (c *Counts) add(more Counts) {
	c.Both += more.Both
	c.OnlyA += more.OnlyA
	c.OnlyB += more.OnlyB
	c.Unstamped += more.Unstamped
	c.Trimmed += more.Trimmed
	c.Damaged += more.Damaged
	c.Unaccounted += more.Unaccounted
	// One stray stamp with a huge seq must not wrap the sum around to zero.
	c.Missing += min(more.Missing, math.MaxUint64-c.Missing)
}

// A Report is the result of an audit.
type Report struct {
	Counts
	Partitions []Partition `json:"partitions"`
}

// A Partition is the result for one partition.
type Partition struct {
	Topic  string `json:"topic"`
	Number int32  `json:"partition"`
	Counts
	Streams int `json:"streams"`
	A       Log `json:"a"`
	B       Log `json:"b"`
	// Holes are the first of HoleCount, oldest stream first.
	Holes     []Hole `json:"holes"`
	HoleCount int    `json:"hole_count"`
}

// Log returns A or B.
func (p *Partition) Log(name cluster.Name) *Log { return [2]*Log{&p.A, &p.B}[name] }

// A Log is what was read of a partition in one cluster.
type Log struct {
	// Exists is false if the cluster lacks the partition or its topic.
	Exists bool `json:"exists"`
	// Start is the first offset that was read, and End the one after the last.
	Start int64 `json:"start_offset"`
	End   int64 `json:"end_offset"`
	// Duplicates are the records whose stamp the log had shown before.
	Duplicates uint64 `json:"duplicates"`
	Repaired   uint64 `json:"repaired"`
	Unstamped  uint64 `json:"unstamped"`
	// Damaged are the offsets that cannot be read, and Damage the first runs of them.
	Damaged uint64   `json:"damaged"`
	Damage  []Damage `json:"damage"`
	// Chart shows where the holes are; see Legend.
	Chart string `json:"-"`
}

// A Hole is consecutive records of a stream that one cluster lacks, or both.
type Hole struct {
	// In is "a", "b" or "both".
	In string `json:"in"`
	// Stream is the stamp without its seq.
	Stream string `json:"stream"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
	// From and To are the timestamps of records at or next to the hole's ends.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// report compares the sides of a sealed ledger.
func (l *ledger) report(id client.Partition, includeTrimmed bool) Partition {
	streams := l.streams(includeTrimmed)
	p := Partition{Topic: id.Topic, Number: id.Number, Streams: len(streams), Holes: []Hole{}}
	for _, s := range streams {
		for here := range s.stretches() {
			p.count(s, here)
		}
	}
	charts := draw(streams)
	for c, side := range l.sides {
		log := p.Log(cluster.Name(c))
		*log = Log{Duplicates: side.stamped, Repaired: side.repaired, Unstamped: side.unstamped, Chart: charts[c]}
		for _, share := range side.shares {
			for _, s := range share.sorted() {
				log.Duplicates -= s.last.seq - s.first.seq + 1
			}
		}
		log.Damaged, log.Damage = side.damage.offsets, append([]Damage{}, side.damage.runs...)
		p.add(Counts{Unstamped: side.unstamped, Damaged: log.Damaged, Unaccounted: side.damage.unaccounted(p.Lacking(cluster.Name(c)), p.Missing)})
	}
	return p
}

func (p *Partition) count(s stream, here stretch) {
	var in string
	switch n := here.size(); {
	case here.states == [2]state{held, held}:
		p.Both += n
	case here.onlyIn(0):
		p.OnlyA, in = p.OnlyA+n, "b"
	case here.onlyIn(1):
		p.OnlyB, in = p.OnlyB+n, "a"
	case here.missing():
		p.add(Counts{Missing: n})
		in = "both"
	default:
		p.Trimmed += n
	}
	if in == "" {
		return
	}
	p.HoleCount++
	if p.HoleCount <= maxHoles {
		p.Holes = append(p.Holes, Hole{
			In: in, Stream: strings.TrimSuffix(s.key.String(), ":0"), First: here.first, Last: here.last,
			From: timeOf(s.timeBefore(here.first)), To: timeOf(s.timeAfter(here.last)),
		})
	}
}

// timeOf keeps a timestamp within the years that JSON can show. Some producers give microseconds.
func timeOf(millis int64) time.Time {
	const endOf9999 = 253402300799999
	return time.UnixMilli(min(max(millis, 0), endOf9999)).UTC()
}
