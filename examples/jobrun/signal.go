package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// signalError says that a signal has ended the run.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "signal: " + e.signal.String() }

func (e signalError) status() int { return exitSignal + int(e.signal) }

// lastWait is how long jobrun may take to end after a second signal. It can be held up
// by a reader that takes no output, and its Pods do not outlive it in any case.
const lastWait = 2 * time.Second

// catchSignals calls stop at the first signal that asks for an end, and cancels hurry at
// the second.
func catchSignals(stop context.CancelCauseFunc) (hurry context.Context, release func()) {
	// Once SIGPIPE is caught, a write to a closed pipe returns an error. To ignore it
	// instead would pass that on to the Pods.
	pipes, signals := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(pipes, syscall.SIGPIPE)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	hurry, cancel := context.WithCancel(context.Background())
	released := make(chan struct{})
	go func() {
		var cause signalError
		select {
		case s := <-signals:
			cause = signalError{s.(syscall.Signal)}
			stop(cause)
		case <-released:
			return
		}
		select {
		case <-signals:
			cancel()
		case <-released:
			return
		}
		select {
		case <-time.After(lastWait):
			os.Exit(cause.status())
		case <-released:
		}
	}()
	return hurry, func() {
		signal.Stop(signals)
		signal.Stop(pipes)
		close(released)
		cancel()
	}
}
