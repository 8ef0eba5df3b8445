//go:build linux || darwin

package process

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// markVariable is inherited by all that a container starts. It finds the processes
// that have left their group, and those of an Executor that was killed. Unlike a
// process id it is known before they start, and never comes back.
const markVariable = "JOBPLAN_RUN"

type mark struct {
	session string
	run     int64
}

// watchdogRun is the run in the watchdog's mark. Containers count from 1.
const watchdogRun = 0

func (m mark) String() string {
	return markVariable + "=" + m.session + "/" + strconv.FormatInt(m.run, 10)
}

// findMark looks through variables that each end in NUL.
func findMark(environ []byte) (mark, bool) {
	for variable := range bytes.SplitSeq(environ, []byte{0}) {
		if value, ok := bytes.CutPrefix(variable, []byte(markVariable+"=")); ok {
			session, number, _ := strings.Cut(string(value), "/")
			run, err := strconv.ParseInt(number, 10, 64)
			return mark{session, run}, err == nil && session != ""
		}
	}
	return mark{}, false
}

// sweeper lets callers share sweeps, each of which looks at every process.
type sweeper struct {
	dirty    atomic.Bool // a process has ended since the last sweep began
	begun    atomic.Int64
	sweeping sync.Mutex
	last     findings
}

type findings struct {
	// groups are those in which a process lives on after the leader.
	groups map[int]bool
	// doomed are the processes that were sent SIGKILL, watchdogs that are about to end,
	// and orphans that have just ended, and may have left orphans of their own.
	doomed []int
}

// sweep kills the processes whose runs are over.
func (h *host) sweep() findings {
	asked := h.begun.Load()
	h.sweeping.Lock()
	defer h.sweeping.Unlock()
	if h.begun.Load() > asked {
		return h.last
	}
	h.begun.Add(1)
	h.dirty.Store(false)
	h.last = findings{groups: map[int]bool{}}
	// A process may fork and exit between the listing and the look at it, so list
	// again until there is nothing new, or plainly never will be.
	const mostListings = 4
	seen := map[int]bool{}
	for listing, before := 0, -1; listing < mostListings && len(seen) > before; listing++ {
		before = len(seen)
		for _, pid := range processIDs() {
			if !seen[pid] {
				seen[pid] = true
				h.inspect(pid)
			}
		}
	}
	h.last.doomed = append(h.last.doomed, h.reapOrphans()...)
	return h.last
}

func (h *host) inspect(pid int) {
	group, err := syscall.Getpgid(pid)
	h.mu.Lock()
	led := h.leaders[group] != nil
	h.mu.Unlock()
	if err != nil || led || group == 0 { // the kernel's threads are in group 0
		return
	}
	environ, alive := environment(pid)
	if alive {
		h.last.groups[group] = true
	}
	m, marked := findMark(environ)
	ours := marked && (m.session == h.session || m.session == h.previous)
	h.mu.Lock()
	inUse := m.session == h.session && (m.run == watchdogRun || h.children[m.run] != nil)
	h.mu.Unlock()
	if !alive || inUse || !ours && !h.abandoned(pid) {
		return
	}
	h.last.doomed = append(h.last.doomed, pid)
	if ours && m.run == watchdogRun {
		return // it has groups to kill that no mark may lead to
	}
	if group == pid {
		pid = -group
	}
	_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended, and clear sees if it has not
}

// patrol sweeps up after the runs that gave no sign of leaving anything behind.
func (h *host) patrol() {
	const shortestPause, pausePerSweep = time.Second, 20
	for pause := shortestPause; ; {
		select {
		case <-time.After(pause):
		case <-h.closing:
			return
		}
		if began := time.Now(); h.dirty.Load() {
			h.sweep()
			pause = max(shortestPause, pausePerSweep*time.Since(began))
		}
	}
}

// clear sweeps until nothing is left.
func (h *host) clear() error {
	deadline := time.Now().Add(killPatience)
	for {
		switch left := h.sweep().doomed; {
		case len(left) == 0:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("process %d is still there %v after SIGKILL", left[0], killPatience)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
