package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/watch"
)

// compare times a watch from the first record that it reads until it has matched them all.
func (t Trial) compare(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	w, err := watch.New(watch.Options{
		A: clusters[0], B: clusters[1], Topics: []string{t.Topic}, Repair: true, Settle: watch.DefaultSettle, Timeout: trialPatience, Logger: quiet,
	})
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(w.Run(ctx)) }() // The process ends with the trial.
	var s watch.Status
	hasRead := func(ok func(a, b uint64) bool) func() bool {
		return func() bool {
			time.Sleep(time.Millisecond) // A Status locks each partition.
			s = w.Status()
			return ok(s.Clusters[0].Read, s.Clusters[1].Read)
		}
	}
	if err := await(ctx, hasRead(func(a, b uint64) bool { return a+b > 0 })); err != nil {
		return err
	}
	m.start()
	if err := await(ctx, hasRead(func(a, b uint64) bool { return min(a, b) >= uint64(t.Records) })); err != nil {
		return err
	}
	m.stop(t.Records, nil)
	// Only a round that begins now shows what is left unmatched.
	read := time.Now()
	err = await(ctx, hasRead(func(uint64, uint64) bool {
		return s.Topics[0].In[0].AsOf.After(read) && s.Topics[0].In[1].AsOf.After(read)
	}))
	if singles := s.Topics[0].In[0].Lacks + s.Topics[0].In[1].Lacks; err == nil && singles > 0 {
		return fmt.Errorf("%d records were not matched", singles)
	}
	return err
}
