package scenario

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// The reader is a process of its own. In this one, its reads would queue behind the goroutines of the nodes.
const (
	readerVariable = "DROVER_BENCH_READ" // holds the URL
	readEvery      = 50 * time.Millisecond
	// readTimeout is also the time that a failed read counts as.
	readTimeout = 30 * time.Second
)

// ServeReader must come first in main and TestMain. If this process is a trial's reader, it does that job and exits.
func ServeReader() {
	url := os.Getenv(readerVariable)
	if url == "" {
		return
	}
	over := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the trial is over
		close(over)
	}()
	u, tick := newUser(url), time.Tick(readEvery)
	var reads sync.WaitGroup
	for {
		// A read does not wait for the one before it, or a stall would count only once.
		reads.Go(func() { fmt.Println(int64(timeRead(u))) })
		select {
		case <-tick:
		case <-over:
			reads.Wait()
			os.Exit(0)
		}
	}
}

func timeRead(u *user) time.Duration {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	began := time.Now()
	if u.try(ctx, http.MethodGet, "", nil, nil) != nil {
		return readTimeout
	}
	return time.Since(began)
}

// whileReading reads one job over and over during f, and records the 99th percentile of those reads.
func (t *trial) whileReading(ctx context.Context, f func() error) error {
	if err := t.register(ctx, service("read", 0, false)); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var out bytes.Buffer
	reader := exec.CommandContext(ctx, self)
	reader.Env, reader.Stdout = append(os.Environ(), readerVariable+"="+t.server.URL+"/v1/job/read"), &out
	input, err := reader.StdinPipe()
	if err != nil {
		return err
	}
	if err := reader.Start(); err != nil {
		return err
	}
	if err := errors.Join(f(), input.Close(), reader.Wait()); err != nil {
		return err
	}
	var times []time.Duration
	for out.Len() > 0 {
		var took time.Duration
		if _, err := fmt.Fscanln(&out, &took); err != nil {
			return fmt.Errorf("the reader's output: %w", err)
		}
		times = append(times, took)
	}
	t.result.ReadP99 = percentile(times, 99)
	return nil
}

// percentile returns the least of times that is not exceeded by that share of them.
func percentile(times []time.Duration, percent int) time.Duration {
	slices.Sort(times)
	return times[(len(times)*percent+99)/100-1]
}
