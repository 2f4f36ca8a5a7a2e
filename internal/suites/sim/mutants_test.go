package sim_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	plant    = flag.Bool("mutants", false, "plant each bug, and see it caught")
	patience = flag.String("mutant-seeds", "10000", "how many seeds to try on each")
)

// A mutant is a bug in a core: an edit of its source, and the promise that must then be found broken.
type mutant struct{ name, promise, file, old, new string }

var mutants = []mutant{
	{"one mark for all writers", "P1", "read/lanes/merge.go",
		"s := p.known(d.Lane, d.Stamp)", "s := p.stream(checkpoint.StreamID{Epoch: 1})"},
	{"a receipt before the sync", "P1", "write/outbox/receipt.go", "OnDisk: w.pos < q.spilled", "OnDisk: w.pos < q.taken"},
	{"a commit past a held record", "P1", "read/lanes/lane.go", "at.Offset = l.pins[0].offset", ""},
	{"a commit past the unfinished part of a batch", "P1", "read/consume/commit.go", "whole: p.snapshot(finished)", "whole: p.snapshot(p.size)"},
	{"a commit past what a client has yet to commit", "P2", "read/consume/pipeline.go", "p.Finished() - p.unfinished }", "p.Finished() }"},
	{"a client's commit answered before a cluster has it", "P2", "read/consume/pipeline.go", "max(int64(p.saved)-", "max(int64(p.awaited)-"},
	{"a merge that starts again under a client", "P2", "read/consume/placement.go", "err == nil && news && p.lent()", "false"},
	{"caught up with records held", "P4", "read/consume/pipeline.go", ":= p.merge.Drained(), true", ":= true, true"},
	{"a copy dropped though retention took its source", "P1", "read/lanes/lane.go", "l.floor <= o.Offset && ", ""},
	{"a failed batch that counts as finished", "P4", "read/consume/retry.go", "from: finished, to: finished}", "from: max(finished, out.to), to: out.to}"},
	{"a gap that does not stay open", "P1", "read/lanes/hold.go", "s.Gaps = append(s.Gaps, skipped)", ""},
	{"a new lane placed at its end", "P1", "read/consume/placement.go", "v.Identity, v.AtSince, v.Start", "v.Identity, v.End, v.Start"},
	{"a witness that is never looked at", "P1", "read/consume/fetch.go", "&& witnessOf(record) != witness", "&& false"},
	{"a lane that stays at a damaged batch", "drain", "read/lanes/lane.go", "l.jump(l.end)", ""},
	{"a fetch that goes on through a restart", "P1", "read/consume/fetch.go", "witness.Next-1, max(", "max("},
	{"each member following its own a", "drain", "read/ownership/authority.go", "m.cfg.Clusters == 2 && calledA[b]", "false && calledA[b]"},
	{"a claim that does not wait for a rebalance", "P2", "read/ownership/member.go", "s.Access[c] >= Readable && m.busy(c, now)", "false"},
	{"a refused record given up", "P1", "write/outbox/giveup.go", "stop = min(stop, q.refusals[i].Pos)", ""},
	{"a claim before the release", "P2", "read/ownership/claimant.go", `v.Owner == "" || v.Released || cl.named(v)`, "true"},
	{"the lower of two marks", "P2", "codec/checkpoint/resume.go", "s = s.union(other)", "s.Mark, s.Gaps = min(s.Mark, other.Mark), nil"},
	{"an older epoch not flagged", "P3", "read/lanes/merge.go", "d.Late = s.Epoch < s.producer.newest", "d.Late = false"},
	{"a gap not reported", "P4", "read/lanes/hold.go", "p.gaps = append(p.gaps, Gap{s.StreamID, skipped})", ""},
	{"a receipt that waits for both clusters", "P5", "write/outbox/receipt.go", "done = inCluster\n", "done = inCluster && (out.OnDisk || w.pos < q.low())\n"},
	{"a hold that never times out", "P5", "read/lanes/hold.go", "began + p.cfg.GapTimeout", "began + 100*p.cfg.GapTimeout"},
	{"a restart that forgets the lagging cluster", "P6", "write/outbox/queue.go",
		"= state.Cursors[c], state.Cursors[c]", "= max(state.Cursors[c], state.Cursors[1-c]), slices.Max(state.Cursors[:])"},
	{"records given up uncounted", "P6", "write/outbox/giveup.go", "f.countGivenUp(stop - f.cursor)", ""},
	{"cursors that outlive their topic", "P6", "write/outbox/answer.go", "said.ID != known {\n\t\treturn true", "said.ID != known {\n\t\treturn false"},
	{"records stranded in a partition that is gone", "drain", "write/outbox/topic.go", "t.GoneFrom = most", "t.GoneFrom = 0"},
	{"routing again on one cluster's word", "P2", "write/outbox/topic.go", "t.GoneFrom = most\n", "t.GoneFrom = max(least, t.Partitions)\n"},
	{"a record that moves in another commit than its deletion", "P1", "write/outbox/move.go", "pos < max(q.taken, q.moved)", "false"},
	{"a batch's refusal taken for that of its first record", "P1", "write/outbox/batch.go", "case b.sent > 1:", "case b.sent > 4:"},
	{"a smaller record that shares a refusal", "P1", "write/outbox/search.go", "&& len(e.Data)+stamp.MaxLen >= l.size && e.size() >= l.size:", "&& stamp.MaxLen > 0:"},
	{"a newer record that shares a refusal", "P1", "write/outbox/search.go", ">= s.age:", ">= 0:"},
	{"a rewind that leaves its bytes in flight", "invariant", "write/outbox/flow.go", "f.cluster().inFlight -= f.bytes", ""},
	{"the later of two heads first", "P8", "read/lanes/order.go", "second.rank().compare(first.rank()) < 0", "second.rank().compare(first.rank()) > 0"},
	{"no wait for the other lane", "P8", "read/lanes/order.go", "case now < until:", "case now < until-p.cfg.OrderWait:"},
	{"a wait with no sort", "P8", "read/lanes/order.go", "i > 0 && p.takeEarly", "i < 0 && p.takeEarly"},
	{"a wait for as long as a lane is lost", "P5", "read/lanes/order.go", "case now < until:", "case now < until || p.lanes[1-c].health.Lost:"},
	{"the id of a record that was passed over", "P1", "read/lanes/ids.go", "p.ids.from = max(p.ids.from, r.Time+time.Microsecond)", ""},
	{"a recalled id that the marks do not cover", "P4", "read/lanes/ids.go", "s != nil && s.Covers(r.Stamp.Seq)", "s == nil || s.Mark >= 0"},
	{"a new owner that recalls no id", "P2", "read/consume/placement.go", "l.recall = p.resume.IDs.Recall", ""},
	{"a fetcher that never runs out of room", "P7", "read/consume/budget.go",
		"	return b.fetched[c] <= b.size.Fetched", "	return true"},
	{"records given back, and not fetched again", "P1", "read/consume/room.go",
		"l.fetched, l.cursor, l.recall = offset, min(l.cursor, offset), 0", "_ = offset"},
	{"held records without a limit", "P7", "read/lanes/merge.go", "p.lanes[c].held >= p.cfg.MaxHeld", "p.lanes[c].held < 0"},
}

func (m mutant) apply(t *testing.T) (path, source string) {
	path, err := filepath.Abs(filepath.Join("../..", m.file))
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(string(text), m.old); n != 1 {
		t.Fatalf("%s has %q %d times; bring the mutant up to date", m.file, m.old, n)
	}
	return path, strings.Replace(string(text), m.old, m.new, 1)
}

// overlay returns the flag that has the go command build with the bug.
func (m mutant) overlay(t *testing.T) string {
	path, source := m.apply(t)
	dir := t.TempDir()
	edited, index := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
	text, _ := json.Marshal(map[string]map[string]string{"Replace": {path: edited}})
	for name, data := range map[string][]byte{edited: []byte(source), index: text} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "-overlay=" + index
}

func goWith(t *testing.T, overlay, command string) string {
	cmd := exec.CommandContext(t.Context(), "go", strings.Fields(command)[1:]...)
	cmd.Dir, cmd.Env = "../../..", append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -vet=off "+overlay)
	out, _ := cmd.CombinedOutput() // it is meant to fail
	return string(out)
}

func TestEachBugCanStillBePlanted(t *testing.T) {
	for _, m := range mutants {
		m.apply(t)
	}
}

func TestEachPlantedBugIsCaughtAndReplays(t *testing.T) {
	if !*plant {
		t.Skip("see make sim-mutants")
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := m.overlay(t)
			out := goWith(t, overlay, "go test ./internal/suites/sim -run TestSeeds -seeds "+*patience+" -promise "+m.promise)
			found := regexp.MustCompile(`(seed \d+: ` + m.promise + `.*)\n\s*replay: (.*)`).FindStringSubmatch(out)
			if found == nil {
				t.Fatalf("not caught:\n%s", out)
			}
			t.Log(found[1])
			if !strings.Contains(goWith(t, overlay, found[2]), found[1]) {
				t.Errorf("%s does not fail in the same way", found[2])
			}
		})
	}
}
