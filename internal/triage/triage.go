// Package triage answers, from a directory's status, whether any data is at risk and what to do about it.
//
// Data is at risk when the directory has the only copy of a record: it is only on disk, or a dead letter.
package triage

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/bytesize"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/control"
	"github.com/dualkafka/dualkafka/internal/directory"
)

// lowRoom is the share of the quota below which the room that is left deserves a word. The alert rules use the same.
const lowRoom = 0.2

// A Verdict is the answer.
type Verdict struct {
	AtRisk  bool   `json:"at_risk"`
	Summary string `json:"verdict"`
	// Findings are in the order in which to deal with them.
	Findings []Finding `json:"findings"`
}

// A Finding is one thing that is wrong.
type Finding struct {
	Problem string `json:"problem"`
	Advice  string `json:"advice"`
	// Run is the next command, if there is one. It takes the clusters from the environment, or needs their flags.
	Run string `json:"run,omitempty"`
}

type examiner struct {
	directory.Status
	dir      string
	findings []Finding
}

// Judge gives the verdict on a directory at a time.
func Judge(dir string, s directory.Status, now time.Time) Verdict {
	e := &examiner{Status: s, dir: dir, findings: []Finding{}}
	e.disk()
	if s.Live {
		e.liveBacklog()
	} else {
		e.closedBacklog()
	}
	e.losses()

	var risks []string
	if s.OnlyOnDisk > 0 {
		age := max(now.Sub(s.OnlyOnDiskSince), 0).Round(time.Second)
		risks = append(risks, fmt.Sprintf("%s (the oldest for %v)", console.Count(s.OnlyOnDisk, "record"), age))
	}
	if s.DeadLetters > 0 {
		risks = append(risks, console.Count(s.DeadLetters, "dead letter"))
	}
	v := Verdict{AtRisk: len(risks) > 0, Summary: "No data is at risk.", Findings: e.findings}
	if v.AtRisk {
		v.Summary = "DATA AT RISK: this directory has the only copy of " + strings.Join(risks, " and ") + ". Keep the volume."
	} else if s.Lost > 0 || s.MayHaveLostMore {
		v.Summary = "No data is at risk now, but this directory has lost " + Lost(s.Lost, s.MayHaveLostMore) + "."
	} else if owed := e.owed(); owed != "" && len(e.findings) > 0 {
		v.Summary = "No data is at risk, but this directory still owes " + owed + ". Keep the volume for their second copies."
	} else if len(e.findings) > 0 {
		v.Summary = "No data is at risk, but something needs attention."
	}
	return v
}

// JudgeDamaged gives the verdict on a directory whose status cannot be read.
func JudgeDamaged(dir string, damage error) Verdict {
	return Verdict{AtRisk: true, Summary: "DATA MAY BE AT RISK: this directory is damaged. Keep the volume.", Findings: []Finding{
		{damage.Error(), "See what can be rescued.", Command("fallback salvage", dir)},
	}}
}

// Lost words a count of lost records.
func Lost(records uint64, mayBeMore bool) string {
	switch {
	case !mayBeMore:
		return console.Count(records, "record")
	case records == 0:
		return "an unknown number of records, perhaps none"
	default:
		return "at least " + console.Count(records, "record")
	}
}

func (e *examiner) add(problem, advice, run string) {
	e.findings = append(e.findings, Finding{problem, advice, run})
}

func (e *examiner) command(name string) string { return Command(name, e.dir) }

var plainWord = regexp.MustCompile(`^[\w./:@%+=,-]+$`)

// Command returns a dualctl command on a directory, ready to paste into a shell.
func Command(name, dir string) string {
	if !plainWord.MatchString(dir) {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	return "dualctl " + name + " --dir " + dir
}

func (e *examiner) disk() {
	restart := "restart the writer with a larger quota"
	if e.Pending > 0 {
		restart += " once no receipt is pending"
	}
	makeRoom := "Bring the clusters back, free or grow the volume, or " + restart + ". Delete nothing in the directory."
	switch {
	case e.DiskDamaged && !e.Live:
		e.add(sentence(e.DiskErr), "See what can be rescued.", e.command("fallback salvage"))
	case e.DiskDamaged:
		e.add(sentence(e.DiskErr), "Stop the writer, then see what can be rescued.", e.command("fallback salvage"))
	case e.DiskErr != "":
		e.add(sentence(e.DiskErr), makeRoom, "")
	case float64(e.DiskRoom) < lowRoom*float64(e.MaxDisk):
		e.add(fmt.Sprintf("The fallback has room for only %v more, of a quota of %v.", bytesize.Size(e.DiskRoom), bytesize.Size(e.MaxDisk)), makeRoom, "")
	}
}

func (e *examiner) owed() string {
	return e.perCluster(func(c control.ClusterStatus) uint64 { return c.Backlog })
}

func (e *examiner) closedBacklog() {
	if owed := e.owed(); owed != "" {
		e.add("No writer is running to send "+owed+".",
			"Start the service on this directory, or replay it to the service's clusters (-a and -b).", e.command("fallback replay"))
	}
}

func (e *examiner) liveBacklog() {
	taking := false
	for name, c := range e.Clusters {
		state := fmt.Sprintf("Cluster %s is %s, and is owed %s", cluster.Name(name), c.State, console.Count(c.Backlog, "record"))
		switch c.State {
		case dualwrite.Down.String():
			e.add(state+": "+c.Err, "Bring it back. The writer will refill it by itself.", "")
		case dualwrite.Stalled.String():
			e.add(state+": "+c.Err, "Mend that, and the writer will go on by itself. To compare the clusters (-a, -b and -t):", "dualctl check")
		case dualwrite.Refilling.String():
			taking = true
			if c.Growing {
				e.add(state+". The backlog is growing: records come faster than the cluster takes them.",
					"Look for a slow link, a quota, or records that it refuses. To compare the clusters (-a, -b and -t):", "dualctl check")
			} else {
				e.add(state+".", "It is catching up. Run this again to see the backlog fall.", "")
			}
		default:
			taking = true
		}
	}
	if !taking && e.Pending > 0 {
		e.add(fmt.Sprintf("No cluster is taking %s that the service still awaits a receipt for.", console.Count(e.Pending, "record")),
			"They are not acknowledged, and may be only in memory. Do not restart the service.", "")
	}
	if aside := e.perCluster(func(c control.ClusterStatus) uint64 { return c.SetAside }); aside != "" {
		e.add("The strategy spool has set aside "+aside+".", "They are sent only on request, once the cluster is up.", e.command("fallback replay"))
	}
	if e.OnlyOnDisk > 0 && len(e.findings) == 0 {
		e.add("Records are on their way from the disk to the clusters.", "Run this again in a moment, or wait for them.", e.command("fallback replay"))
	}
}

func (e *examiner) losses() {
	if e.DeadLetters > 0 {
		e.add(fmt.Sprintf("Every cluster has refused %s for good.", console.Count(e.DeadLetters, "record")),
			"See why, mend that, and retry them.", e.command("fallback dead list"))
	}
	if e.Lost > 0 || e.MayHaveLostMore {
		e.add("No copy is left of "+Lost(e.Lost, e.MayHaveLostMore)+": a salvage could not read them, or the one cluster that had them was replaced.",
			"Only their source can send them again, and the count stays. To see the holes in the clusters (-a, -b and -t):", "dualctl audit")
	}
	if e.Dropped > 0 {
		e.add(fmt.Sprintf("The strategy drop has turned away %s since the writer started.", console.Count(e.Dropped, "record")),
			"The service got an error for each. Only it can send them again.", "")
	}
	if e.GivenUp > 0 {
		e.add(fmt.Sprintf("Over the directory's life, the writer has given up %s that only one cluster had.", console.Count(e.GivenUp, "record")),
			"The count stays after a repair. To see whether one is still needed (-a, -b and -t):", "dualctl audit")
	}
}

// perCluster lists a count that is not zero, as "5 records for cluster a and 7 records for cluster b".
func (e *examiner) perCluster(count func(control.ClusterStatus) uint64) string {
	var parts []string
	for name, c := range e.Clusters {
		if n := count(c); n > 0 {
			parts = append(parts, fmt.Sprintf("%s for cluster %s", console.Count(n, "record"), cluster.Name(name)))
		}
	}
	return strings.Join(parts, " and ")
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
