//go:build linux

package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Process is a program in the background. It does not outlive the one that started it.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// StartProcess starts a program that writes to a log file.
func StartProcess(log, program string, args ...string) (*Process, error) {
	file, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	p := &Process{cmd: exec.Command(program, args...), log: log, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = file, file
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has it
		close(p.exited)
	}()
	return p, nil
}

// Await returns once ready returns nil, or else with the end of the log.
func (p *Process) Await(ctx context.Context, ready func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-ctx.Done():
		case <-p.exited:
		}
		log := p.Log()
		return fmt.Errorf("%s is not ready: %w; its log ends:\n%s", p.cmd.Path, err, log[max(0, len(log)-2000):])
	}
}

// Log returns all that the program has written.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Terminate sends SIGTERM, and returns the exit code.
func (p *Process) Terminate() int { return p.end(syscall.SIGTERM) }

func (p *Process) end(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}
