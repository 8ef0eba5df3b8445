package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes give a child a session, so that it has a process group of its own and no
// terminal.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Orphans always go to launchd.
func becomeSubreaper() bool { return false }
func isChild(int) bool      { return false }
func uptime() int64         { return 0 }
func birth(int) int64       { return 0 }

func processIDs() (pids []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if pid := int(all[i].Proc.P_pid); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environment returns the arguments and variables that a process started with, if we
// may see them. A dead process has none.
func environment(pid int) (environ []byte, alive bool) {
	environ, err := unix.SysctlRaw("kern.procargs2", pid)
	return environ, err == nil
}
