package ownership

import (
	"strings"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A member's client.id ends as in "-dka-dk.7QX2LM4ZPA": what it calls the cluster, and its incarnation. No other field
// that a client sets shows in a group's description.
const incarnationMark = "-dk."

var kindMarks = map[MemberKind]string{CallsItA: "-dka", CallsItB: "-dkb"}

// ClientIDSuffix returns the end of a member's client.id in its cluster c.
func ClientIDSuffix(c int, incarnation string) string {
	return kindMarks[KindOf(c)] + incarnationMark + incarnation
}

// parseClientID returns no incarnation for a plain consumer.
func parseClientID(id string) (_ MemberKind, incarnation string) {
	i := strings.LastIndex(id, incarnationMark)
	if i < 0 || i+len(incarnationMark) == len(id) {
		return Plain, ""
	}
	incarnation = id[i+len(incarnationMark):]
	for kind, mark := range kindMarks {
		if strings.HasSuffix(id[:i], mark) {
			return kind, incarnation
		}
	}
	return Unmarked, incarnation
}

// NameOf returns a member's name in a Roster.
func NameOf(m model.Member) string {
	_, incarnation := parseClientID(m.ClientID)
	if m.InstanceID == "" && incarnation == "" {
		return m.MemberID
	}
	return Listed(Owner(m.InstanceID, incarnation))
}

// RosterOf returns what members need to know of a group's description.
func RosterOf(g model.Group) *Roster {
	r := &Roster{Stable: g.Stable, Sessions: len(g.Members), Members: map[string]MemberKind{}, Holders: map[Partition]string{}}
	for _, m := range g.Members {
		name := NameOf(m)
		r.Members[name], _ = parseClientID(m.ClientID)
		for _, p := range m.Partitions {
			r.Holders[p] = name
		}
	}
	return r
}
