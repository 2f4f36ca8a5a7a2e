package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// Each cluster is stalled for 5% of the time.
const (
	stallTime   = 200 * time.Millisecond
	stallPeriod = 20 * stallTime
)

// stall freezes each cluster once in each period, at a moment that depends only on the seed, until the context ends.
func stall(ctx context.Context, seed uint64, freeze func(c cluster.Name, frozen bool) error) error {
	var errs [2]error
	var both sync.WaitGroup
	began := time.Now()
	for c := range cluster.Name(2) {
		both.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(c)))
			for period := began; errs[c] == nil; period = period.Add(stallPeriod) {
				if wake.Sleep(ctx, time.Until(period)+time.Duration(random.Int64N(int64(stallPeriod-stallTime)))) != nil {
					return
				}
				err := freeze(c, true)
				time.Sleep(stallTime)
				errs[c] = errors.Join(err, freeze(c, false))
			}
		})
	}
	both.Wait()
	return errors.Join(errs[:]...)
}
