package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

const partitions, accounts = 4, 7

func TestExactlyOnceThroughKillsAnOutageAndARestore(t *testing.T) {
	w := newWorld(t)
	var members [2]*process
	start := func(i int) { members[i] = w.start(i, w.a.Addr(), w.b.Addr()) }
	killSome := func() {
		for range 3 {
			w.awaitProgress()
			time.Sleep(rand.N(500 * time.Millisecond))
			i := rand.N(len(members))
			members[i].kill()
			start(i)
		}
		w.awaitProgress()
	}
	start(0)
	start(1)
	killSome()
	backup := filepath.Join(t.TempDir(), "backup.db")
	_, err := w.db.Exec(`VACUUM INTO ?`, backup)
	must(t, err)

	w.a.Kill()
	killSome()
	w.a.Restart()
	killSome()
	w.stopPaying()
	w.check(members[:]...)

	// The group's own checkpoints are now at the end, and the backup's far behind.
	w.db = open(t, backup)
	w.path = backup
	if applied := w.count(`SELECT count(*) FROM entries`); applied >= w.paid {
		t.Fatalf("the backup has all %d payments", applied)
	}
	start(0)
	start(1)
	w.check(members[:]...)
}

// Members that each reach only one cluster both own every partition.
func TestTheFenceStopsASecondOwner(t *testing.T) {
	w := newWorld(t)
	elsewhere := dualtest.Start(nil)
	t.Cleanup(elsewhere.Close)
	dead := elsewhere.A
	dead.Kill()
	one, other := w.start(0, w.a.Addr(), dead.Addr()), w.start(1, dead.Addr(), w.b.Addr())
	await(t, func() error {
		if repeats := w.count(`SELECT count(*) - count(DISTINCT cents) FROM entries`); repeats > 0 {
			t.Fatalf("%d payments were applied twice", repeats)
		}
		if lost := strings.Count(one.said()+other.said(), errOvertaken.Error()); lost < 3 {
			return fmt.Errorf("only %d races were lost", lost)
		}
		return nil
	})
	w.stopPaying()
	w.check(one, other)
}

func TestOnlyOneOfTwoOwnersAppliesABatch(t *testing.T) {
	w := &world{t: t, db: open(t, filepath.Join(t.TempDir(), "ledger.db"))}
	owner, former := &ledger{w.db, map[partition][]byte{}}, &ledger{w.db, map[partition][]byte{}}
	payment := func() *merge.Batch { return dualtest.NewBatch("payments", 0, merge.Record{Value: []byte("alice 5")}) }
	must(t, former.apply(t.Context(), payment()))
	_, err := owner.load(t.Context(), "payments", 0)
	must(t, err)

	batch := payment()
	must(t, owner.apply(t.Context(), batch))
	if err := former.apply(t.Context(), batch); !errors.Is(err, errOvertaken) || w.count(`SELECT cents FROM balances`) != 10 {
		t.Errorf("the former owner got %v", err)
	}
}

func TestARecordThatDoesNotParseIsKept(t *testing.T) {
	w := &world{t: t, db: open(t, filepath.Join(t.TempDir(), "ledger.db"))}
	tx, err := w.db.Begin()
	must(t, err)
	for _, value := range []string{"alice -250", "", "alice", "alice 2.50", "alice 1 2"} {
		must(t, book(tx, []byte(value)))
	}
	must(t, tx.Commit())
	if rejects, cents := w.count(`SELECT count(*) FROM rejects`), w.count(`SELECT sum(cents) FROM balances`); rejects != 4 || cents != -250 {
		t.Errorf("%d rejects, and a balance of %d", rejects, cents)
	}
}

// A world is two clusters, a database, and steady payments. The nth payment is of n cents.
type world struct {
	t    *testing.T
	a, b *dualtest.Cluster
	path string
	db   *sql.DB

	stopPaying func()
	paid       int // to be read after stopPaying
}

func open(t *testing.T, path string) *sql.DB {
	l, err := openLedger(path)
	must(t, err)
	t.Cleanup(func() { _ = l.db.Close() })
	return l.db
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	pair := dualtest.Start(map[string]int32{"payments": partitions})
	t.Cleanup(pair.Close)
	w := &world{t: t, a: pair.A, b: pair.B, path: filepath.Join(t.TempDir(), "ledger.db")}
	w.db = open(t, w.path)
	writer, err := dualwrite.Open(dualwrite.Options{
		Dir: pair.Dir, A: w.a.Config(), B: w.b.Config(), Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var paying sync.WaitGroup
	paying.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			w.paid++
			m := &kafka.Message{Value: fmt.Appendf(nil, "%d %d", w.paid%accounts, w.paid)}
			m.TopicPartition = kafka.TopicPartition{Topic: new("payments"), Partition: int32(w.paid % partitions)}
			if err := writer.Produce(context.Background(), m, nil); err != nil {
				t.Error(err)
				return
			}
		}
	})
	w.stopPaying = func() {
		stop()
		paying.Wait()
	}
	t.Cleanup(func() {
		w.stopPaying()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		must(t, writer.Close(ctx))
	})
	return w
}

func (w *world) start(member int, a, b string) *process {
	return startProgram(w.t, "-a", a, "-b", b, "-db", w.path, "-instance", fmt.Sprint("ledger-", member))
}

func (w *world) count(query string, args ...any) (n int) {
	w.t.Helper()
	must(w.t, w.db.QueryRow(query, args...).Scan(&n))
	return n
}

// awaitProgress waits until each partition has had another payment applied, so that every member is at work.
func (w *world) awaitProgress() {
	w.t.Helper()
	before := w.count(`SELECT count(*) FROM entries`)
	await(w.t, func() error {
		if moved := w.count(`SELECT count(DISTINCT cents % ?) FROM entries WHERE rowid > ?`, partitions, before); moved < partitions {
			return fmt.Errorf("only %d partitions have moved", moved)
		}
		return nil
	})
}

// check waits for every payment, stops the members, and finds each payment applied once.
func (w *world) check(members ...*process) {
	w.t.Helper()
	await(w.t, func() error {
		if applied := w.count(`SELECT count(DISTINCT cents) FROM entries`); applied != w.paid {
			return fmt.Errorf("%d of %d payments were applied", applied, w.paid)
		}
		return nil
	})
	for _, member := range members {
		member.stop()
	}
	if entries := w.count(`SELECT count(*) FROM entries`); entries != w.paid {
		w.t.Fatalf("%d entries for %d payments", entries, w.paid)
	}
	var balances [accounts]int
	for n := 1; n <= w.paid; n++ {
		balances[n%accounts] += n
	}
	for account, want := range balances {
		if got := w.count(`SELECT cents FROM balances WHERE account = ?`, fmt.Sprint(account)); got != want {
			w.t.Errorf("account %d has %d cents, want %d", account, got, want)
		}
	}
}
