//go:build linux || darwin

package process

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// watchdogScript keeps a set of process groups, and kills them when its input ends.
// That happens however this program dies. Where there is a /proc, it then kills what
// has left those groups but has the mark of a container. It reads nothing but numbers.
const watchdogScript = `# jobplan watchdog
while read -r verb group; do
	case $verb in
	watch) export "group_$group=" ;;
	forget) unset "group_$group" ;;
	stop) exit ;;
	esac
done
set | while IFS== read -r name _; do
	case $name in group_*) kill -s KILL -- "-${name#group_}" ;; esac
done
for round in 1 2 3; do
	grep -ls "JOBPLAN_RUN=${JOBPLAN_RUN%/*}/[1-9]" /proc/[0-9]*/environ | while IFS=/ read -r _ _ pid _; do
		kill -s KILL -- "-$pid" "$pid"
	done
done`

// watchdog is a shell that outlives this program just long enough to clean up.
type watchdog struct {
	shell *exec.Cmd
	input io.WriteCloser
}

func startWatchdog(session string) (*watchdog, error) {
	shell := exec.Command("/bin/sh", "-c", watchdogScript)
	shell.Dir, shell.Env = "/", []string{mark{session, watchdogRun}.String()}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C
	input, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &watchdog{shell, input}, shell.Start()
}

// If somebody has killed the watchdog these writes fail, and Pods run on without it.

func (w *watchdog) watch(group int)  { fmt.Fprintln(w.input, "watch", group) }
func (w *watchdog) forget(group int) { fmt.Fprintln(w.input, "forget", group) }

// stop is for when every group has been forgotten.
func (w *watchdog) stop() {
	fmt.Fprintln(w.input, "stop")
	w.input.Close()
	_ = w.shell.Wait()
}
