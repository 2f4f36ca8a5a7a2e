package chaos

import (
	"slices"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// The chaos run's own rule for P2, on top of the judge's: a record comes again only in a harsh stretch, and only if it
// was not yet committed on both clusters when that began. So it can count the deliveries whose repeat might pass.

// An exposure is a delivered record that is yet to be committed on both clusters before a harsh stretch.
type exposure struct {
	*record
	name      judge.Stamp
	committed [2]bool
	counted   bool
}

func (r *replay) countDelivery(process int, d delivered, name judge.Stamp) {
	rec, harsh := r.records[d.ID], r.at <= r.harshUntil
	r.counts[countDelivered]++
	if d.Late {
		r.counts[countLate]++
	}
	if harsh {
		r.counts[countExcusable]++
	}
	switch {
	case !rec.delivered:
		rec.delivered = true
		r.exposed[name.Partition] = append(r.exposed[name.Partition], &exposure{record: rec, name: name, counted: harsh})
		return
	case !harsh:
		r.Fail("P2", "member %d repeats %v in a calm stretch", process, name)
	case rec.safeAt != 0 && rec.safeAt < r.harshSince:
		r.Fail("P2", "member %d repeats %v, which both clusters had committed before this harsh stretch", process, name)
	}
	r.counts[countRepeats]++
}

func (r *replay) secure(cluster int, partition int32, covers func(judge.Stamp) bool) {
	r.exposed[partition] = slices.DeleteFunc(r.exposed[partition], func(e *exposure) bool {
		e.committed[cluster] = e.committed[cluster] || covers(e.name)
		if e.committed == [2]bool{true, true} {
			e.safeAt = r.at
		}
		return e.safeAt != 0
	})
}

// beginHarsh also counts the deliveries of the calm before, which a crash or a split may yet excuse.
func (r *replay) beginHarsh(s stretch) {
	r.harshSince, r.harshUntil = r.at, r.at+s.Lasts
	for _, e := range slices.Concat(r.exposed[:]...) {
		if !e.counted {
			e.counted = true
			r.counts[countExcusable]++
		}
	}
}
