//go:build linux || darwin

package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
)

// host starts processes and sees to it that they all end. A running container costs
// it one file descriptor and no thread, which os/exec cannot do.
type host struct {
	// session is in the environment of every process that this host starts, and
	// previous was in those of the Executor before.
	session, previous string

	watchdog *watchdog
	null     *os.File
	room     *semaphore.Weighted
	capacity int64
	spawns   chan func()
	closing  chan struct{}
	workers  sync.WaitGroup
	// forking is held for reading while a child may exist that is not in leaders yet.
	forking sync.RWMutex
	sweeper

	mu       sync.Mutex
	runs     int64
	children map[int64]*child // by run, until all that they started is to be killed
	leaders  map[int]*child   // by process id, until they are reaped
}

func newHost(previous string) (*host, error) {
	// spareFiles are left to the rest of the program.
	const spareFiles, mostFiles = 128, 1 << 20
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return nil, fmt.Errorf("reading the limit on open files: %w", err)
	}
	h := &host{
		session: rand.Text(), previous: previous,
		capacity: max(1, int64(min(files.Cur, mostFiles))-spareFiles),
		spawns:   make(chan func()), closing: make(chan struct{}),
		children: map[int64]*child{}, leaders: map[int]*child{},
	}
	h.room = semaphore.NewWeighted(h.capacity)
	if previous != "" {
		if err := h.clear(); err != nil {
			return nil, fmt.Errorf("stopping what an earlier run left: %w", err)
		}
	}
	withholdFiles()
	var err error
	h.null, err = os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	h.watchdog, err = startWatchdog(h.session)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the watchdog: %w", err), h.null.Close())
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	h.workers.Go(func() { h.reap(exits) })
	h.workers.Go(h.patrol)
	for range min(2*runtime.GOMAXPROCS(0), 16) {
		h.workers.Go(h.spawn)
	}
	return h, nil
}

// withholdFiles keeps the open files that the program inherited, such as a lock or a
// secret, from its children. Those that Go opens are withheld already.
func withholdFiles() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// close is called when every child has been waited for.
func (h *host) close() error {
	close(h.closing)
	close(h.spawns)
	h.workers.Wait()
	h.watchdog.stop()
	return errors.Join(h.clear(), h.null.Close())
}

// admit waits until there are file descriptors for a Pod's containers, and says so if it must.
func (h *host) admit(ctx context.Context, containers int, say func(...string)) (leave func(), err error) {
	n := min(int64(containers), h.capacity)
	if !h.room.TryAcquire(n) {
		say(fmt.Sprintf("Pods are held back: the limit on open files (ulimit -n) lets containers run %d at a time", h.capacity))
		err = h.room.Acquire(ctx, n)
	}
	return func() { h.room.Release(n) }, err
}

// spawn starts processes from a thread that lasts as long as the host. On Linux a
// child dies with the thread that started it.
func (h *host) spawn() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for start := range h.spawns {
		start()
	}
}

// reap asks after each child whenever any has exited. Waiting for any child at all
// would be quicker, but would take those of the rest of the program.
func (h *host) reap(exits chan os.Signal) {
	defer signal.Stop(exits)
	for {
		select {
		case <-exits:
		case <-h.closing:
			return
		}
		h.dirty.Store(true) // it may be an orphan's
		h.mu.Lock()
		for _, c := range h.leaders {
			c.poll()
		}
		running := len(h.leaders)
		h.mu.Unlock()
		// With thousands running, let exits gather.
		time.Sleep(time.Duration(running/100) * time.Millisecond)
	}
}
