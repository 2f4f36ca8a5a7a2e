package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
)

// peakInterval is how often the peak memory of a whole process is read. It is gone once the process has ended.
const peakInterval = 20 * time.Millisecond

// Child does the trial that Run has passed as its argument. It prints an empty line when its clock starts, and at
// the end the sample, unless it is being timed as a whole.
func Child(ctx context.Context, argument string, a, b cluster.Config, out io.Writer) error {
	var t Trial
	if err := json.Unmarshal([]byte(argument), &t); err != nil {
		return err
	}
	if t.Lines != "" {
		out = io.Discard
	}
	sample, err := t.measure(ctx, [2]cluster.Config{a, b}, func() { _, _ = fmt.Fprintln(out) })
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(sample)
}

// take does a step in a process of its own.
func (r *runner) take(ctx context.Context, s step, seed uint64) (sample Sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepPatience)
	defer cancel()
	if s.roundTrip > 0 {
		s.trial.Via = r.Link.Addr
		defer r.Link.Delay(0)
	}
	argument, _ := json.Marshal(s.trial)
	args := []string{"bench", "trial", string(argument)}
	if s.args != nil {
		args = append([]string{"--topic", s.trial.Topic, "--dir", s.trial.Dir}, s.args...)
	}
	cmd := r.Command(ctx, args...)
	var said bytes.Buffer
	cmd.Stderr = &said
	if s.process {
		sample, err = timeWhole(cmd, s.trial.Records)
	} else {
		sample, err = r.follow(ctx, cmd, s, seed)
	}
	if err != nil {
		return sample, fmt.Errorf("%s: %w: %s", cmp.Or(s.contender, "preparing a topic"), cmp.Or(ctx.Err(), err), strings.TrimSpace(said.String()))
	}
	return sample, nil
}

func (r *runner) follow(ctx context.Context, cmd *exec.Cmd, s step, seed uint64) (sample Sample, err error) {
	out, err := cmd.StdoutPipe()
	if err != nil {
		return sample, err
	}
	if err := cmd.Start(); err != nil {
		return sample, err
	}
	_, _ = out.Read(make([]byte, 1))
	if s.roundTrip > 0 {
		r.Link.Delay(s.roundTrip)
	}
	stalling, stop := context.WithCancel(ctx)
	stalled := make(chan error, 1)
	go func() {
		defer close(stalled)
		if s.stalls {
			stalled <- stall(stalling, seed, r.Freeze)
		}
	}()
	err = json.NewDecoder(out).Decode(&sample)
	stop()
	return sample, errors.Join(<-stalled, cmp.Or(cmd.Wait(), err))
}

func timeWhole(cmd *exec.Cmd, records int) (Sample, error) {
	sample, began := Sample{Records: records}, time.Now()
	if err := cmd.Start(); err != nil {
		return sample, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			sample.Took, sample.CPU = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return sample, err
		case <-time.After(peakInterval):
			sample.PeakBytes = max(sample.PeakBytes, peakMemory(cmd.Process.Pid))
		}
	}
}
