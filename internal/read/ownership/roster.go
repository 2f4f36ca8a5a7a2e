package ownership

import (
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A Time is a reading of the member's own clock. Those of two members are never compared.
type Time = time.Duration

// A Partition names a partition of a topic.
type Partition = model.Partition

// Owner returns the name that a process has in checkpoints. instance is empty unless the member is static.
func Owner(instance, incarnation string) string { return instance + "/" + incarnation }

// Listed returns the name that an owner has in a Roster. A static member keeps it from one process to the next.
func Listed(owner string) string {
	if i := strings.LastIndexByte(owner, '/'); i > 0 {
		return owner[:i+1]
	}
	return owner
}

// A MemberKind says whether a member is a plain consumer, or else what it calls the cluster that lists it.
type MemberKind int

// The kinds. Unmarked is that of a member of ours whose client.id does not tell.
const (
	Plain MemberKind = iota
	Unmarked
	CallsItA
	CallsItB
)

// KindOf returns that of a member towards its cluster c.
func KindOf(c int) MemberKind { return CallsItA + MemberKind(c) }

// A Roster is what one cluster says of the group. It is never changed.
type Roster struct {
	// Stable is false during a rebalance.
	Stable bool
	// Blind says that the cluster cannot describe groups, so that any member may be in it.
	Blind bool
	// Sessions counts the members as the cluster does: one that joins anew has two until the old one ends.
	Sessions int
	// Members is by listed name.
	Members map[string]MemberKind
	// Holders maps each assigned partition to a listed name.
	Holders map[Partition]string
}

// members is empty without a roster.
func (r *Roster) members() map[string]MemberKind {
	if r == nil {
		return nil
	}
	return r.Members
}

// Lists reports whether an owner is known to be in the group.
func (r *Roster) Lists(owner string) bool {
	_, ok := r.members()[Listed(owner)]
	return ok
}

// mayList also holds where there is no roster to tell by.
func (r *Roster) mayList(owner string) bool { return r == nil || r.Blind || r.Lists(owner) }

func (r *Roster) heldByPlain(p Partition) bool {
	return r != nil && r.Holders[p] != "" && r.Members[r.Holders[p]] == Plain
}

// exceeds reports whether r lists a member that the other does not.
func (r *Roster) exceeds(other *Roster) bool {
	for name := range r.Members {
		if _, ok := other.Members[name]; !ok {
			return true
		}
	}
	return false
}
