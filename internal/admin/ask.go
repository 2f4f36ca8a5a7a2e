package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// AskTimeout bounds a question to a cluster that has said who it is.
const AskTimeout = 15 * time.Second

// ErrUnreachable means that every cluster failed.
var ErrUnreachable = errors.New("no cluster answers")

// An Answer is one cluster's. The Value counts only if Err is nil.
type Answer[T any] struct {
	Cluster cluster.Name
	Value   T
	Err     error
}

// AskEach puts a question to both clusters at once. There is a warning for one that fails, and an error if all do.
func AskEach[T any](ctx context.Context, a, b cluster.Config, log *slog.Logger, question func(context.Context, *client.Admin) (T, error)) (
	answers []Answer[T], warnings []string, _ error,
) {
	var admins []*client.Admin
	defer func() { client.CloseBriefly(admins...) }()
	for c, cfg := range client.Clusters(a, b) {
		opened, err := client.NewAdmin(client.Target{Config: cfg, Log: log})
		if err != nil {
			return nil, nil, fmt.Errorf("%w: cluster %s: %w", ErrOptions, cluster.Name(c), err)
		}
		admins, answers = append(admins, opened), append(answers, Answer[T]{Cluster: cluster.Name(c)})
	}
	var ids [2]string
	var asking sync.WaitGroup
	for c, admin := range admins {
		asking.Go(func() {
			answer := &answers[c]
			ids[c], answer.Err = admin.ClusterID()
			if answer.Err == nil {
				ctx, cancel := context.WithTimeout(ctx, AskTimeout)
				defer cancel()
				answer.Value, answer.Err = question(ctx, admin)
			}
		})
	}
	asking.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, nil, err
	}
	if ids[cluster.A] != "" && ids[cluster.A] == ids[cluster.B] {
		return nil, nil, client.SameID(ids[cluster.A])
	}
	var failures problems.List
	warnings = []string{}
	for _, answer := range answers {
		if answer.Err != nil {
			failures.Addf("cluster %s: %w", answer.Cluster, answer.Err)
			warnings = append(warnings, fmt.Sprintf("cluster %s is left out: %v", answer.Cluster, answer.Err))
		}
	}
	if len(warnings) == len(answers) {
		return nil, nil, failures.Wrap(ErrUnreachable)
	}
	return answers, warnings, nil
}
