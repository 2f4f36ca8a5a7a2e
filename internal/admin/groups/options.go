package groups

import (
	"errors"
	"log/slog"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// Errors that callers can test for with errors.Is, beside admin.ErrOptions, cluster.ErrSame and checkpoint.ErrNewer.
var (
	ErrUnreachable  = admin.ErrUnreachable
	ErrUnknownGroup = errors.New("no such group")
	ErrUnknownTopic = errors.New("no such topic")
	ErrActive       = errors.New("the group has members")
)

// Options name a group.
type Options struct {
	// B is zero if there is one cluster.
	A, B  cluster.Config
	Group string
	// Topics are by default those in which the group has an offset or an assignment.
	Topics []string
	Logger *slog.Logger
}

func (o Options) check() error {
	var wrong problems.List
	wrong.Add(client.CheckPair(o.A, o.B, client.Consuming))
	if o.Group == "" {
		wrong.Addf("Group is not set")
	}
	return admin.CheckOptions(o.Topics, wrong.Err())
}
