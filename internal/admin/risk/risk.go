// Package risk answers, from a directory's status, whether any data is at risk and what to do about it.
//
// Data is at risk when the directory has the only copy of a record: it is only on disk, or a dead letter.
package risk

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/store/directory"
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

type assessor struct {
	directory.Status
	dir      string
	findings []Finding
}

// Assess gives the verdict on a directory at a time.
func Assess(dir string, s directory.Status, now time.Time) Verdict {
	a := &assessor{Status: s, dir: dir, findings: []Finding{}}
	a.disk()
	if s.Live {
		a.liveBacklog()
	} else {
		a.closedBacklog()
	}
	a.losses()

	var risks []string
	if s.OnlyOnDisk > 0 {
		age := max(now.Sub(s.OnlyOnDiskSince), 0).Round(time.Second)
		risks = append(risks, fmt.Sprintf("%s (the oldest for %v)", words.Count(s.OnlyOnDisk, "record"), age))
	}
	if s.DeadLetters > 0 {
		risks = append(risks, words.Count(s.DeadLetters, "dead letter"))
	}
	v := Verdict{AtRisk: len(risks) > 0, Summary: "No data is at risk.", Findings: a.findings}
	if v.AtRisk {
		v.Summary = "DATA AT RISK: this directory has the only copy of " + strings.Join(risks, " and ") + ". Keep the volume."
	} else if s.Lost > 0 || s.MayHaveLostMore {
		v.Summary = "No data is at risk now, but this directory has lost " + Lost(s.Lost, s.MayHaveLostMore) + "."
	} else if owed := PerCluster(a.Backlog()); owed != "" && len(a.findings) > 0 {
		v.Summary = "No data is at risk, but this directory still owes " + owed + ". Keep the volume for their second copies."
	} else if len(a.findings) > 0 {
		v.Summary = "No data is at risk, but something needs attention."
	}
	return v
}

// AssessDamaged gives the verdict on a directory whose status cannot be read.
func AssessDamaged(dir string, damage error) Verdict {
	return Verdict{AtRisk: true, Summary: "DATA MAY BE AT RISK: this directory is damaged. Keep the volume.", Findings: []Finding{
		{damage.Error(), "See what can be rescued.", Command("fallback salvage", dir)},
	}}
}

// Lost words a count of lost records.
func Lost(records uint64, mayBeMore bool) string {
	switch {
	case !mayBeMore:
		return words.Count(records, "record")
	case records == 0:
		return "an unknown number of records, perhaps none"
	default:
		return "at least " + words.Count(records, "record")
	}
}

func (a *assessor) add(problem, advice, run string) {
	a.findings = append(a.findings, Finding{problem, advice, run})
}

func (a *assessor) command(name string) string { return Command(name, a.dir) }

var plainWord = regexp.MustCompile(`^[\w./:@%+=,-]+$`)

// Command returns a dualctl command on a directory, ready to paste into a shell.
func Command(name, dir string) string {
	if !plainWord.MatchString(dir) {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	return "dualctl " + name + " --dir " + dir
}

func (a *assessor) disk() {
	restart := "restart the writer with a larger quota"
	if a.Pending > 0 {
		restart += " once no receipt is pending"
	}
	makeRoom := "Bring the clusters back, free or grow the volume, or " + restart + ". Delete nothing in the directory."
	switch {
	case a.DiskDamaged && !a.Live:
		a.add(sentence(a.DiskErr), "See what can be rescued.", a.command("fallback salvage"))
	case a.DiskDamaged:
		a.add(sentence(a.DiskErr), "Stop the writer, then see what can be rescued.", a.command("fallback salvage"))
	case a.DiskErr != "":
		a.add(sentence(a.DiskErr), makeRoom, "")
	case float64(a.DiskRoom) < lowRoom*float64(a.MaxDisk):
		a.add(fmt.Sprintf("The fallback has room for only %v more, of a quota of %v.", bytesize.Size(a.DiskRoom), bytesize.Size(a.MaxDisk)), makeRoom, "")
	}
}

func (a *assessor) closedBacklog() {
	if owed := PerCluster(a.Backlog()); owed != "" {
		a.add("No writer is running to send "+owed+".",
			"Start the service on this directory, or replay it to the service's clusters (-a and -b).", a.command("fallback replay"))
	}
}

func (a *assessor) liveBacklog() {
	taking, setAside := false, map[cluster.Name]uint64{}
	for name, c := range a.Clusters {
		setAside[cluster.Name(name)] = c.SetAside
		state := fmt.Sprintf("Cluster %s is %s, and is owed %s", cluster.Name(name), c.State, words.Count(c.Backlog, "record"))
		switch c.State {
		case dualwrite.Down.String():
			a.add(state+": "+c.Err, "Bring it back. The writer will refill it by itself.", "")
		case dualwrite.Stalled.String():
			a.add(state+": "+c.Err, "Mend that, and the writer will go on by itself. To compare the clusters (-a, -b and -t):", "dualctl check")
		case dualwrite.Refilling.String():
			taking = true
			if c.Growing {
				a.add(state+". The backlog is growing: records come faster than the cluster takes them.",
					"Look for a slow link, a quota, or records that it refuses. To compare the clusters (-a, -b and -t):", "dualctl check")
			} else {
				a.add(state+".", "It is catching up. Run this again to see the backlog fall.", "")
			}
		default:
			taking = true
		}
	}
	if !taking && a.Pending > 0 {
		a.add(fmt.Sprintf("No cluster is taking %s that the service still awaits a receipt for.", words.Count(a.Pending, "record")),
			"They are not acknowledged, and may be only in memory. Do not restart the service.", "")
	}
	if aside := PerCluster(setAside); aside != "" {
		a.add("The strategy spool has set aside "+aside+".", "They are sent only on request, once the cluster is up.", a.command("fallback replay"))
	}
	if a.OnlyOnDisk > 0 && len(a.findings) == 0 {
		a.add("Records are on their way from the disk to the clusters.", "Run this again in a moment, or wait for them.", a.command("fallback replay"))
	}
}

func (a *assessor) losses() {
	if a.DeadLetters > 0 {
		a.add(fmt.Sprintf("Every cluster has refused %s for good.", words.Count(a.DeadLetters, "record")),
			"See why, mend that, and retry them.", a.command("fallback dead list"))
	}
	if a.Lost > 0 || a.MayHaveLostMore {
		a.add("No copy is left of "+Lost(a.Lost, a.MayHaveLostMore)+": a salvage could not read them, or the one cluster that had them was replaced.",
			"Only their source can send them again, and the count stays. To see the holes in the clusters (-a, -b and -t):", "dualctl audit")
	}
	if a.Dropped > 0 {
		a.add(fmt.Sprintf("The strategy drop has turned away %s since the writer started.", words.Count(a.Dropped, "record")),
			"The service got an error for each. Only it can send them again.", "")
	}
	if a.GivenUp > 0 {
		a.add(fmt.Sprintf("Over the directory's life, the writer has given up %s that only one cluster had.", words.Count(a.GivenUp, "record")),
			"The count stays after a repair. To see whether one is still needed (-a, -b and -t):", "dualctl audit")
	}
}

// PerCluster lists the counts that are not zero, as "5 records for cluster a and 7 records for cluster b".
func PerCluster(counts map[cluster.Name]uint64) string {
	var parts []string
	for _, name := range []cluster.Name{cluster.A, cluster.B} {
		if n := counts[name]; n > 0 {
			parts = append(parts, fmt.Sprintf("%s for cluster %s", words.Count(n, "record"), name))
		}
	}
	return strings.Join(parts, " and ")
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
