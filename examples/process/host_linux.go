package process

import (
	"bytes"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// attributes give a child a session, so that it has a process group of its own and no
// terminal. The signal covers the moment before the watchdog has heard of it.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func becomeSubreaper() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

func isChild(pid int) bool {
	return unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// uptime counts hundredths of a second, as /proc does.
func uptime() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // zero makes a container the oldest, which is safe
	return now.Nano() / int64(10*time.Millisecond)
}

// birth returns the uptime at which a process started or, if that is not known, the latest.
func birth(pid int) int64 {
	const startTime = 19
	if fields := stat(pid); len(fields) > startTime {
		if born, _ := strconv.ParseInt(fields[startTime], 10, 64); born > 0 {
			return born
		}
	}
	return math.MaxInt64
}

// stat returns the fields of a process's stat file from its state on, or none if it has gone.
func stat(pid int) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
}

func processIDs() (pids []int) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environment returns the variables that a process started with, if we may see them.
func environment(pid int) (environ []byte, alive bool) {
	// A process shows no variables in the middle of an exec, so give a busy one time.
	const mostLooks = 100
	for looks := mostLooks; looks > 0; looks-- {
		environ, unseen := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		if len(environ) > 0 {
			return environ, true
		}
		switch fields := stat(pid); {
		case len(fields) == 0 || fields[0] == "Z":
			return nil, false
		case unseen != nil:
			return nil, true
		case fields[0] == "R" || fields[0] == "D":
			time.Sleep(time.Millisecond)
		default:
			looks = min(looks, 2)
		}
	}
	return nil, true
}
