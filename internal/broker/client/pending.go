package client

import (
	"sync"

	"github.com/dualkafka/dualkafka/internal/broker/native"
)

// pending has a producer's runs until all their records are reported.
type pending[T any] struct {
	mu         sync.Mutex
	runs       map[uintptr]pendingRun[T] // by the id of the first record
	last       uintptr
	partitions map[Partition]count
}

type pendingRun[T any] struct {
	Partition
	tag  T
	left int
}

type count struct {
	records int
	moved   bool // since the last checkup
}

// begin returns the id of the run's first record.
func (p *pending[T]) begin(to Partition, tag T, records int) (id uintptr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last += 1 << placeBits
	if records > 0 {
		p.runs[p.last] = pendingRun[T]{to, tag, records}
		old, counted := p.partitions[to]
		p.partitions[to] = count{old.records + records, old.moved || !counted}
	}
	return p.last
}

func runOf(id uintptr) uintptr { return id >> placeBits << placeBits }

// tag appends the reports as the caller is to get them.
func (p *pending[T]) tag(polled []native.Report, reports []Report[T]) []Report[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range polled {
		run := runOf(r.FirstID)
		reports = append(reports, Report[T]{p.runs[run].tag, Delivery{int(r.FirstID - run), r.Count, r.Err, r.Partition, r.Offset}})
	}
	return reports
}

func (p *pending[T]) reported(polled []native.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range polled {
		id := runOf(r.FirstID)
		run := p.runs[id]
		run.left -= r.Count
		p.runs[id], p.partitions[run.Partition] = run, count{p.partitions[run.Partition].records - r.Count, true}
		if run.left == 0 {
			delete(p.runs, id)
		}
		if p.partitions[run.Partition].records == 0 {
			delete(p.partitions, run.Partition)
		}
	}
}

func (p *pending[T]) empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.runs) == 0
}

// Stalled returns the partitions whose records have had no report since before the last call.
func (p *Producer[T]) Stalled() (stalled []Partition) {
	p.pending.mu.Lock()
	defer p.pending.mu.Unlock()
	for partition, c := range p.pending.partitions {
		if !c.moved {
			stalled = append(stalled, partition)
		}
		p.pending.partitions[partition] = count{records: c.records}
	}
	return stalled
}

// Judge gives the verdict on those of the partitions that it has records for.
func (p *Producer[T]) Judge(partitions []Partition, found Leaders) (worst Verdict) {
	routes := p.routes()
	p.pending.mu.Lock()
	defer p.pending.mu.Unlock()
	for _, partition := range partitions {
		if p.pending.partitions[partition].records > 0 {
			worst = max(worst, routes.judge(partition, found, false))
		}
	}
	return worst
}
