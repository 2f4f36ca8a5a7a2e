package audit

// maxDamage bounds the runs of damage that are listed for a log. All are counted.
const maxDamage = 100

// A Damage is consecutive offsets of a log that cannot be read.
type Damage struct {
	First int64 `json:"first_offset"`
	Last  int64 `json:"last_offset"`
}

// A damageCount is the damage in one log.
//
// Nothing tells which records a damaged batch had. They show as holes in their streams, but a stream's last records do
// not if the other cluster lacks them too. So the damaged offsets are also counted against the records that they may
// have been: those that the log lacks, or was given by a later repair.
type damageCount struct {
	runs    []Damage
	offsets uint64
	// unmended are the offsets less the repaired copies that follow them.
	unmended uint64
}

func (t *damageCount) add(d Damage) {
	size := uint64(d.Last - d.First + 1)
	t.offsets, t.unmended = t.offsets+size, t.unmended+size
	if n := len(t.runs); n > 0 && t.runs[n-1].Last == d.First-1 {
		t.runs[n-1].Last = d.Last
	} else if n < maxDamage {
		t.runs = append(t.runs, d)
	}
}

func (t *damageCount) mend() { t.unmended -= min(t.unmended, 1) }

// unaccounted returns how many of the offsets are left, when the log's holes are taken for some.
func (t *damageCount) unaccounted(holes ...uint64) uint64 {
	left := t.unmended
	for _, n := range holes {
		left -= min(left, n)
	}
	return left
}
