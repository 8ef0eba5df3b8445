//go:build linux || darwin

package process

import (
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// foreignSessions is nil unless the program adopts orphans. It then holds the sessions
// of the program and of the children that it came with, which no Pod can join.
var foreignSessions atomic.Pointer[map[int]bool]

// AdoptOrphans lets an Executor on Linux find the processes that have left their group
// and also cleared or overwritten their environment, as many daemons do. The program
// becomes their parent, and takes any child that it does not know for one of them.
//
// Call it at the start of main, and only in a program that has one Executor at a time
// and starts no other process. It does nothing on other systems.
func AdoptOrphans() {
	if !becomeSubreaper() {
		return
	}
	sessions := map[int]bool{sessionOf(0): true}
	for _, pid := range processIDs() {
		if isChild(pid) {
			sessions[sessionOf(pid)] = true
		}
	}
	foreignSessions.Store(&sessions)
}

func sessionOf(pid int) int {
	session, _ := unix.Getsid(pid) // one that has gone is in no session
	return session
}

// abandoned reports whether a process is an adopted one that no container can still
// need. Nothing tells which of them started it, so it is spared until all those have
// ended that are as old as it is.
func (h *host) abandoned(pid int) bool {
	foreign := foreignSessions.Load()
	if foreign == nil || !isChild(pid) || (*foreign)[sessionOf(pid)] {
		return false
	}
	born := birth(pid)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.children {
		if c.began <= born {
			return false
		}
	}
	return true
}

// reapOrphans collects the adopted processes that have ended, and returns their ids.
func (h *host) reapOrphans() (pids []int) {
	if foreignSessions.Load() == nil {
		return nil
	}
	h.forking.Lock()
	defer h.forking.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return pids
		}
		if leader := h.leaders[pid]; leader != nil {
			leader.ended(exitCode(status))
		} else {
			pids = append(pids, pid)
		}
	}
}
