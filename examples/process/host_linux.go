package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// attributes give a child a session, so that it has a process group of its own and no
// terminal. The signal covers the moment before the watchdog has heard of it.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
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
	dir := "/proc/" + strconv.Itoa(pid)
	// A process shows no variables in the middle of an exec, so give a busy one time.
	const mostLooks = 100
	for looks := mostLooks; looks > 0; looks-- {
		environ, unseen := os.ReadFile(dir + "/environ")
		if len(environ) > 0 {
			return environ, true
		}
		stat, err := os.ReadFile(dir + "/stat")
		state := bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:])
		switch {
		case err != nil || len(state) == 0 || state[0] == 'Z':
			return nil, false
		case unseen != nil:
			return nil, true
		case state[0] == 'R' || state[0] == 'D':
			time.Sleep(time.Millisecond)
		default:
			looks = min(looks, 2)
		}
	}
	return nil, true
}
