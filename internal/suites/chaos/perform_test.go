//go:build kafka

package chaos

import (
	"errors"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// perform returns when the act is over, and all is well again.
func (w *world) perform(a act) {
	w.t.Helper()
	if a.harsh && w.harshSince == 0 {
		w.harshSince = now()
	}
	errs := make([]error, len(a.faults))
	back := make(chan struct{}) // The outage that others take their cue from is the first fault.
	var faults sync.WaitGroup
	for i, f := range a.faults {
		faults.Go(func() {
			errs[i] = w.inflict(f, back)
			if i == 0 {
				close(back)
			}
		})
	}
	faults.Wait()
	settledAt := now() + settling
	rig.Must(w.t, errors.Join(errs...))
	w.awaitRest()
	if a.settles {
		time.Sleep(settledAt - now())
		w.endHarsh()
	}
}

// endHarsh ends the harsh stretch, if there is one.
func (w *world) endHarsh() {
	if w.harshSince != 0 {
		w.journal.tell(event{At: w.harshSince, Harsh: &stretch{now() - w.harshSince}})
		w.harshSince = 0
	}
}

func (w *world) inflict(f fault, back <-chan struct{}) error {
	if f.Cue == beginsAsItReturns {
		<-back
	}
	time.Sleep(f.After)
	began := now()
	strike, mend := w.means(f)
	if err := strike(); err != nil {
		return err
	}
	mendAt := began + f.Lasts
	if f.Cue == endsAsItReturns {
		<-back
		mendAt = now() + f.Lasts
	}
	time.Sleep(mendAt - now())
	err := mend()
	f.Lasts = now() - began
	w.journal.tell(event{At: began, Fault: &f})
	return err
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
