package watch

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
)

const (
	// sampleSize is how many of a partition's last offsets are searched for a stamp.
	sampleSize = 100
	// longestSamplePause is the most time between two looks at a topic.
	longestSamplePause = 5 * time.Minute
)

// discovery says where to look for stamps in the topics of one cluster that are not watched. Other teams' topics must cost
// little, so the pause doubles each time that one has records and no stamp.
type discovery struct {
	least  time.Duration
	topics map[string]*candidate
}

type candidate struct {
	next  time.Time
	pause time.Duration
	// used says that the last look found records.
	used bool
}

func among(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// due returns those of a cluster's topics that it is time to look at. Both lists are sorted.
func (d *discovery) due(all, watched []string) (due []string) {
	if d.topics == nil {
		d.topics = map[string]*candidate{}
	}
	maps.DeleteFunc(d.topics, func(name string, _ *candidate) bool { return !among(all, name) || among(watched, name) })
	for _, name := range all {
		if among(watched, name) || strings.HasPrefix(name, "__") {
			continue
		}
		if d.topics[name] == nil {
			d.topics[name] = &candidate{}
		}
		if !time.Now().Before(d.topics[name].next) {
			due = append(due, name)
		}
	}
	return due
}

// sample begins a look at a topic, and returns its partitions that can be read.
func (d *discovery) sample(name string, described client.TopicDescription) []client.Partition {
	c := d.topics[name]
	if c.used || described.Compacted() {
		c.pause = min(max(2*c.pause, d.least), longestSamplePause)
	}
	c.next, c.used = time.Now().Add(c.pause), false
	return servedOf(name, described)
}

// tail returns the offsets to search, of a log with these bounds.
func (d *discovery) tail(id client.Partition, bounds audit.Extent) (_ audit.Extent, hasRecords bool) {
	if bounds.Start == bounds.End {
		return bounds, false
	}
	d.topics[id.Topic].used = true
	return audit.Extent{Start: max(bounds.Start, bounds.End-sampleSize), End: bounds.End}, true
}

// missed says that a look has not come to a topic, which is so due again. It may be one that is watched.
func (d *discovery) missed(name string) {
	if c := d.topics[name]; c != nil {
		c.next, c.used = time.Time{}, false
	}
}

// findsStamp starts to watch a record's topic if it has one.
func (f *follower) findsStamp(id client.Partition, m *model.Fetched) bool {
	stamped := !header.Read(m, header.PlaceOf(id.Topic, id.Number)).Stamp.IsZero()
	if stamped {
		f.include(id.Topic)
	}
	return stamped
}
