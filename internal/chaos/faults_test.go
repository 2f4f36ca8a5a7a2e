//go:build kafka

package chaos

import (
	"errors"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/rig"
)

// perform returns when each of the act's faults has come and gone.
func (w *world) perform(a act) {
	w.t.Helper()
	errs := make([]error, len(a))
	var faults sync.WaitGroup
	for i, f := range a {
		faults.Go(func() {
			time.Sleep(f.After)
			began := now()
			strike, mend := w.means(f)
			if errs[i] = strike(); errs[i] == nil {
				time.Sleep(f.Lasts)
				errs[i] = mend()
			}
			f.Lasts = now() - began
			w.journal.tell(event{At: began, Fault: &f})
		})
	}
	faults.Wait()
	rig.Must(w.t, errors.Join(errs...))
}

type step func() error

func sure(do func()) step {
	return func() error {
		do()
		return nil
	}
}

// means returns how a fault begins, and how it ends.
func (w *world) means(f fault) (strike, mend step) {
	if cluster := w.clusters[f.Cluster]; f.Role == broker && f.Harm == frozen {
		return cluster.Freeze, cluster.Thaw
	} else if f.Role == broker {
		return cluster.Kill, cluster.Restart
	}
	a := w.actors[f.Role]
	link, start := a.links[f.Cluster], func() error { return w.start(a) }
	switch f.Harm {
	case linkCut:
		return sure(link.Cut), sure(link.Heal)
	case linkStalled:
		return sure(link.Stall), sure(link.Heal)
	case frozen:
		return a.Freeze, a.Thaw
	case stopped:
		return func() error { return w.stop(a) }, start
	case killedTwice:
		return func() error {
			if err := errors.Join(w.kill(a), start()); err != nil {
				return err
			}
			time.Sleep(f.Lasts / 10) // while it opens its directory, or sends the backlog
			return w.kill(a)
		}, start
	default:
		return func() error { return w.kill(a) }, start
	}
}
