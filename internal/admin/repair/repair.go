// Package repair copies to each cluster the stamped records that only the other has.
//
// It only ever appends, and a consumer drops a stamp that it has delivered, so a copy too many is harmless: a repair
// can be interrupted, run twice, or run while a writer refills the same holes. Each copy names the offset and the
// cluster that it was made from, by which a consumer that has forgotten the stream can still tell that it is old.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// maxRefusals bounds the refusals that are listed. All are counted.
const maxRefusals = 100

// ErrCompacted is wrapped by the error for a compacted topic.
var ErrCompacted = errors.New("a copy would bring back an old value of its key, so repair refuses it")

var names = [2]cluster.Name{cluster.A, cluster.B}

// A Result is what became of a plan.
type Result struct {
	CopiedToA uint64 `json:"copied_to_a"`
	CopiedToB uint64 `json:"copied_to_b"`
	// Refused are the copies that their cluster will not take as it is set. Refusals are the first of them.
	Refused  uint64    `json:"refused"`
	Refusals []Refusal `json:"refusals"`
	// Remaining are the records of the plan that are not known to be in both clusters.
	Remaining uint64 `json:"remaining"`
}

func (r *Result) copied(to cluster.Name) { *[2]*uint64{&r.CopiedToA, &r.CopiedToB}[to]++ }

func (r *Result) refused(by cluster.Name, c *audit.Copy, reason error) {
	r.Refused++
	if len(r.Refusals) < maxRefusals {
		r.Refusals = append(r.Refusals, Refusal{by, c.Topic, c.Number, c.Stamp, c.Offset, reason.Error()})
	}
}

// A Refusal is a copy that a cluster would not take.
type Refusal struct {
	Cluster   cluster.Name `json:"cluster"`
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Stamp     stamp.Stamp  `json:"stamp"`
	// Offset is the record's in the other cluster.
	Offset int64  `json:"source_offset"`
	Reason string `json:"reason"`
}

// A Plan is an audit whose holes can be filled. It must be closed.
type Plan struct {
	audit.Report
	// MaxRate limits the bytes of keys, values and headers that Execute copies in a second. Zero is no limit.
	MaxRate int64

	opts    audit.Options
	auditor *audit.Auditor
}

// Prepare audits the topics, and changes nothing.
func Prepare(ctx context.Context, opts audit.Options) (*Plan, error) {
	if err := opts.Check(client.Producing, client.Consuming); err != nil {
		return nil, err
	}
	auditor, err := audit.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	p := &Plan{opts: opts, auditor: auditor}
	if err = p.checkTopics(); err == nil {
		p.Report, err = auditor.Compare(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close destroys the clients.
func (p *Plan) Close() { p.auditor.Close() }

func (p *Plan) checkTopics() error {
	for _, topic := range p.opts.Topics {
		for _, name := range names {
			switch d := p.auditor.Topic(name, topic); {
			case d.Compacted():
				return fmt.Errorf("cluster %s: topic %q is compacted (cleanup.policy=%s): %w; see dualctl check",
					name, topic, d.Effective["cleanup.policy"], ErrCompacted)
			case d.ConfigErr != nil:
				return fmt.Errorf("cluster %s: cannot tell whether topic %q is compacted: %w; repair needs the right to DescribeConfigs of it",
					name, topic, d.ConfigErr)
			}
		}
	}
	return nil
}

// Obstacles returns an error if some records have no partition to be copied to. Execute copies the others.
func (p *Plan) Obstacles() error {
	var obstacles problems.List
	for _, name := range names {
		told := map[string]bool{}
		for _, partition := range p.Partitions {
			topic := partition.Topic
			if partition.Log(name).Exists || partition.Lacking(name) == 0 || told[topic] {
				continue
			}
			told[topic] = true
			if has := p.auditor.Topic(name, topic).Partitions; has > 0 {
				obstacles.Addf("cluster %s: topic %q has no partition %d to copy to; dualctl check -t %[2]s says how to add it", name, topic, partition.Number)
			} else {
				obstacles.Addf("cluster %s has no topic %q to copy to; first run: dualctl topic create -t %[2]s", name, topic)
			}
		}
	}
	return obstacles.Err()
}

// Untouched returns the Result of doing nothing.
func (p *Plan) Untouched() Result { return Result{Refusals: []Refusal{}, Remaining: p.OnlyA + p.OnlyB} }

// Execute makes the copies and reads them back. The error is nil if every record of the plan is now in both
// clusters. The Result holds either way.
func (p *Plan) Execute(ctx context.Context) (Result, error) {
	result := p.Untouched()
	var failures problems.List
	for _, name := range names {
		if p.Lacking(name) > 0 && ctx.Err() == nil {
			// A cluster that takes no copies may still be able to give them.
			failures.Add(p.fill(ctx, name, &result))
		}
	}
	result.Remaining -= result.CopiedToA + result.CopiedToB
	if err := cmp.Or(context.Cause(ctx), failures.Err()); err != nil {
		return result, err
	}
	after, err := p.auditor.Verify(ctx)
	if err != nil {
		return result, fmt.Errorf("reading the copies back: %w", err)
	}
	result.Remaining = after.OnlyA + after.OnlyB
	failures.Add(p.Obstacles())
	if result.Refused > 0 {
		failures.Addf("%s refused; dualctl check compares the topic's limits, and -X compression.type=zstd makes large records smaller",
			words.Count(result.Refused, "record"))
	}
	if failures.Err() == nil && result.Remaining > 0 {
		failures.Addf("%s still in one cluster only; run this again", words.Count(result.Remaining, "record"))
	}
	return result, failures.Err()
}

func (p *Plan) fill(ctx context.Context, name cluster.Name, result *Result) error {
	opts := SenderOptions{
		Target: p.opts.Target(name), Timeout: p.opts.Timeout, MaxRate: p.MaxRate,
		Copied:  func(*audit.Copy) { result.copied(name) },
		Refused: func(c *audit.Copy, reason error) { result.refused(name, c, reason) },
	}
	for _, topic := range p.opts.Topics {
		opts.Topics = append(opts.Topics, p.auditor.Topic(name, topic))
	}
	s := NewSender(opts)
	defer s.Close()
	named := func(err error) error {
		if err != nil {
			return fmt.Errorf("cluster %s: %w", name, err)
		}
		return nil
	}
	if err := p.auditor.Copies(ctx, name, func(c *audit.Copy) error { return named(s.Add(ctx, c)) }); err != nil {
		return err
	}
	return named(s.Flush(ctx))
}
