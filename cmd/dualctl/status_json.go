package main

import (
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/directory"
	"github.com/dualkafka/dualkafka/internal/triage"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

type statusDocument struct {
	triage.Verdict
	counterDocument
	Backlog         map[cluster.Name]uint64          `json:"backlog"`
	OnlyOnDisk      uint64                           `json:"only_on_disk"`
	OnlyOnDiskSince *time.Time                       `json:"only_on_disk_since"`
	DeadLetters     uint64                           `json:"dead_letters"`
	GivenUp         uint64                           `json:"given_up"`
	DiskBytes       int64                            `json:"disk_bytes"`
	Clusters        map[cluster.Name]clusterDocument `json:"clusters"`
	Writer          *writerDocument                  `json:"writer"`
	Lost            uint64                           `json:"lost"`
	MayHaveLostMore bool                             `json:"may_have_lost_more"`
	Damaged         bool                             `json:"damaged"`
}

// A damagedDocument stands in for a statusDocument. It has no counts, since a zero would pass for an empty directory.
type damagedDocument struct {
	triage.Verdict
	Damaged bool `json:"damaged"`
}

type counterDocument struct {
	Producer *stamp.ID `json:"producer"`
	Epoch    uint64    `json:"epoch"`
	Live     bool      `json:"live"`
}

type clusterDocument struct {
	ID       string `json:"id,omitempty"`
	State    string `json:"state,omitempty"`
	Error    string `json:"error,omitempty"`
	SetAside uint64 `json:"set_aside"`
	Growing  bool   `json:"growing,omitempty"`
}

type writerDocument struct {
	PID         int    `json:"pid"`
	Strategy    string `json:"strategy"`
	Pending     uint64 `json:"pending"`
	Dropped     uint64 `json:"dropped"`
	MemoryBytes int64  `json:"memory_bytes"`
	MaxMemory   int64  `json:"max_memory"`
	DiskRoom    int64  `json:"disk_room"`
	MaxDisk     int64  `json:"max_disk"`
	DiskError   string `json:"disk_error,omitempty"`
}

func counterDocumentOf(producer stamp.ID, epoch uint64, live bool) counterDocument {
	if epoch == 0 {
		return counterDocument{Live: live}
	}
	return counterDocument{&producer, epoch, live}
}

func statusDocumentOf(s directory.Status, verdict triage.Verdict) statusDocument {
	d := statusDocument{
		Verdict: verdict, counterDocument: counterDocumentOf(s.Producer, s.Epoch, s.Live),
		OnlyOnDisk: s.OnlyOnDisk, DeadLetters: s.DeadLetters, GivenUp: s.GivenUp, DiskBytes: s.DiskBytes,
		Backlog: map[cluster.Name]uint64{}, Clusters: map[cluster.Name]clusterDocument{},
		Lost: s.Lost, MayHaveLostMore: s.MayHaveLostMore, Damaged: s.DiskDamaged,
	}
	if s.OnlyOnDisk > 0 {
		d.OnlyOnDiskSince = new(s.OnlyOnDiskSince.UTC().Truncate(time.Millisecond))
	}
	for name, c := range s.Clusters {
		d.Backlog[cluster.Name(name)], d.Clusters[cluster.Name(name)] = c.Backlog, clusterDocument{c.ID, c.State, c.Err, c.SetAside, c.Growing}
	}
	if s.Live {
		d.Writer = &writerDocument{s.PID, s.Strategy, s.Pending, s.Dropped, s.MemoryBytes, s.MaxMemory, s.DiskRoom, s.MaxDisk, s.DiskErr}
	}
	return d
}
