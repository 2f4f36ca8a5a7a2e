package audit

import (
	"log/slog"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// Options say what to compare.
type Options struct {
	A, B   cluster.Config
	Topics []string
	// Since leaves out the older records of each stream. It is zero for all.
	Since time.Time
	// Settle is how long after the start a record may still arrive in the cluster that lacked it.
	Settle time.Duration
	// Timeout is how long a cluster may keep the audit waiting without any progress.
	Timeout time.Duration
	// IncludeTrimmed counts as a hole what one cluster has trimmed and the other still has.
	IncludeTrimmed bool

	Logger *slog.Logger
	// Progress is called a few times a second, from several goroutines. Optional.
	Progress func(Progress)
}

// A Phase is a step of an audit or a repair.
type Phase string

// The phases.
const (
	Reading   Phase = "reading"
	Settling  Phase = "waiting for records in flight"
	Copying   Phase = "copying"
	Verifying Phase = "verifying"
)

// Progress says how far a phase has come, in offsets read.
type Progress struct {
	Phase       Phase
	Done, Total int64
}

// Check returns all that is wrong with the options, for clients in the given roles.
func (o Options) Check(roles ...client.Role) error {
	var wrong problems.List
	if o.B.IsZero() {
		wrong.Addf("there is no cluster b to compare with")
	}
	for _, role := range roles {
		if err := client.CheckPair(o.A, o.B, role); err != nil {
			wrong.Add(err)
			break // Most complaints are the same for every role.
		}
	}
	return admin.CheckOptions(o.Topics, wrong.Err())
}

// Target returns the way to a cluster.
func (o Options) Target(name cluster.Name) client.Target {
	return client.Target{Config: [2]cluster.Config{o.A, o.B}[name], Log: o.Logger.With("cluster", name)}
}
