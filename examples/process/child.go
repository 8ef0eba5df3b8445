//go:build linux || darwin

package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	exitKilled = 128 + int32(syscall.SIGKILL)
	// killPatience is how long a process may take to die of SIGKILL.
	killPatience = 10 * time.Second
	// linger is how long a killed group may take to close its output.
	linger = 20 * time.Millisecond
)

// child is one run of one container: a process group, and its output.
type child struct {
	host   *host
	run    int64
	began  int64 // by uptime
	output *os.File
	// The group gets SIGTERM when working ends, and SIGKILL when alive does.
	working, alive     context.Context
	skipTerm, skipKill func() bool
	exited             chan struct{}

	// These are guarded by the host's mutex.
	pid    int
	reaped bool
	exit
}

func (h *host) start(working, alive context.Context, cmd command) (*child, error) {
	path, err := cmd.lookPath()
	if err != nil {
		return nil, err
	}
	c := &child{host: h, working: working, alive: alive, exited: make(chan struct{})}
	started := make(chan error, 1)
	select {
	case h.spawns <- func() { started <- c.spawn(path, cmd) }:
	case <-working.Done():
		return nil, working.Err()
	}
	if err := <-started; err != nil {
		h.retire(c)
		return nil, fmt.Errorf("%q: %w%s", cmd.argv[0], err, cmd.advice(path, err))
	}
	c.skipTerm = context.AfterFunc(working, func() {
		if alive.Err() == nil {
			c.signal(syscall.SIGTERM)
		}
	})
	c.skipKill = context.AfterFunc(alive, func() { c.signal(syscall.SIGKILL) })
	return c, nil
}

// lookPath finds the program by the container's PATH and working directory, where
// exec.LookPath would go by those of this process.
func (cmd command) lookPath() (string, error) {
	if cmd.dir != "" {
		if _, err := os.Stat(cmd.dir + "/."); err != nil {
			return "", fmt.Errorf("workingDir %q: %w", cmd.dir, errors.Unwrap(err))
		}
	}
	name := cmd.argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(cmd.env["PATH"]) {
		path := filepath.Join(dir, name)
		fromHere := path
		if !filepath.IsAbs(path) {
			path, fromHere = "./"+path, filepath.Join(cmd.dir, dir)+"/"+name
		}
		if _, err := exec.LookPath(fromHere); err == nil {
			return path, nil
		}
	}
	switch {
	case strings.ContainsAny(name, " \n"):
		return "", fmt.Errorf("%q is not in PATH: no shell splits it, so list each argument on its own, or use sh -c", name)
	case cmd.ownPath:
		return "", fmt.Errorf("%q is not in PATH, which env sets to %q", name, cmd.env["PATH"])
	default:
		return "", fmt.Errorf("%q is not in PATH", name)
	}
}

// advice names the usual cause of an error of exec whose own words mislead.
func (cmd command) advice(path string, err error) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmd.dir, path)
	}
	switch _, missing := os.Stat(path); {
	case errors.Is(err, syscall.ENOEXEC):
		return " (a script must begin with a #! line)"
	case errors.Is(err, syscall.ENOENT) && missing == nil:
		return " (the file is there, but not its interpreter: check its #! line, and that it does not end in CRLF)"
	default:
		return ""
	}
}

func (c *child) spawn(path string, cmd command) error {
	h := c.host
	h.mu.Lock()
	h.runs++
	c.run, c.began, h.children[h.runs] = h.runs, uptime(), c
	h.mu.Unlock()

	delete(cmd.env, markVariable)
	env := []string{mark{h.session, c.run}.String()}
	for name, value := range cmd.env {
		env = append(env, name+"="+value)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	h.forking.RLock()
	defer h.forking.RUnlock()
	pid, err := syscall.ForkExec(path, cmd.argv, &syscall.ProcAttr{
		Dir: cmd.dir, Env: env, Files: []uintptr{h.null.Fd(), input.Fd(), input.Fd()}, Sys: attributes(),
	})
	if err != nil {
		output.Close()
		return err
	}
	h.watchdog.watch(pid)

	h.mu.Lock()
	defer h.mu.Unlock()
	c.pid, c.output, h.leaders[pid] = pid, output, c
	c.poll() // its SIGCHLD may have come and gone
	return nil
}

// poll reaps the leader if it has exited. It is called with the host's mutex held.
func (c *child) poll() {
	var status syscall.WaitStatus
	switch pid, err := syscall.Wait4(c.pid, &status, syscall.WNOHANG, nil); {
	case errors.Is(err, syscall.ECHILD): // somebody else took it, and its status
		c.ended(exitKilled)
	case pid == c.pid:
		c.ended(exitCode(status))
	}
}

func exitCode(status syscall.WaitStatus) int32 {
	if status.Signaled() {
		return 128 + int32(status.Signal())
	}
	return int32(status.ExitStatus())
}

// ended notes that the leader was reaped. It is called with the host's mutex held.
func (c *child) ended(code int32) {
	c.code, c.at, c.reaped = code, now(), true
	delete(c.host.leaders, c.pid)
	close(c.exited)
}

func (c *child) signal(signal syscall.Signal) {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	if !c.reaped {
		c.poll()
		c.stopped = c.stopped || !c.reaped
	}
	// An id is not reused while its group has members. So if a process has it after
	// the leader was reaped, the group is gone and the id is somebody else's.
	if c.reaped && !errors.Is(syscall.Kill(c.pid, 0), syscall.ESRCH) {
		return
	}
	_ = syscall.Kill(-c.pid, signal) // the group may be empty
}

// wait passes on the output, and returns when the leader has exited and all that it
// started has been killed. Until then, pace may hold back the reading.
func (c *child) wait(pace func(context.Context), each func(line string)) exit {
	running, over := context.WithCancel(context.Background())
	h, output, drained := c.host, &outputReader{file: c.output, pace: func() { pace(running) }}, make(chan struct{})
	go func() {
		defer close(drained)
		readLines(output, each)
	}()
	select {
	case <-c.exited:
	case <-c.alive.Done():
		select {
		case <-c.exited:
		case <-time.After(killPatience):
		}
	}
	h.mu.Lock()
	end := c.exit
	if !c.reaped {
		end.code, end.at = exitKilled, now()
	}
	h.mu.Unlock()

	// A shell dies of SIGTERM at once. Its children still have their grace period.
	for pause := time.Millisecond; end.stopped && c.alive.Err() == nil && c.hasMembers(); pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-c.alive.Done():
		}
	}
	c.skipTerm()
	c.skipKill()
	c.signal(syscall.SIGKILL)
	h.watchdog.forget(c.pid)
	h.retire(c)

	_ = c.output.SetReadDeadline(time.Now().Add(linger)) // pipes support deadlines
	over()
	<-drained
	c.output.Close()
	if output.held || end.stopped {
		h.sweep()
	}
	return end
}

// hasMembers reports whether the group has a live process. A signal cannot tell: it
// also finds the dead ones that init has not reaped, and in a container may never.
func (c *child) hasMembers() bool {
	return syscall.Kill(-c.pid, 0) == nil && c.host.sweep().groups[c.pid]
}

// retire leaves what is left of a run to the next sweep.
func (h *host) retire(c *child) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.children, c.run)
	h.dirty.Store(true)
}

// outputReader reads a pipe until its end or, once its deadline has passed, until it
// is empty. Nothing that was written is lost, and no writer can keep it waiting.
type outputReader struct {
	file *os.File
	pace func()
	late int  // bytes read after the deadline
	held bool // some process still had the pipe open
}

func (r *outputReader) Read(p []byte) (int, error) {
	const largestPipe = 1 << 20
	r.pace()
	n, err := r.file.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	if raw, rawErr := r.file.SyscallConn(); rawErr == nil && r.late < largestPipe {
		_ = raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), p) }) // the file is open
	}
	if n > 0 {
		r.late += n
		return n, nil
	}
	r.held = err != nil
	return 0, io.EOF
}
