// Package demo holds what the pattern programs have in common.
package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
)

// Main calls run with the program's arguments, or with some fruit if it has none.
// Ctrl-C ends the context.
func Main(run func(ctx context.Context, out io.Writer, items []string) error) {
	process.AdoptOrphans()
	items := os.Args[1:]
	if len(items) == 0 {
		items = []string{"apple", "banana", "cherry", "damson", "elderberry"}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, items)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Executor returns a process executor that prints what Pods write.
func Executor(out io.Writer) (*process.Executor, error) {
	return process.New(process.Options{OnLine: func(line process.Line) {
		fmt.Fprintf(out, "%s: %q\n", line.Pod, line.Text)
	}})
}

// Finish runs a Job to its end.
func Finish(ctx context.Context, out io.Writer, object manifest.Object) (jobctl.Job, error) {
	job, err := jobctl.New(object.Name, rand.Text(), *object.Job)
	if err != nil {
		return job, err
	}
	executor, err := Executor(out)
	if err != nil {
		return job, err
	}
	defer executor.Close(context.Background())
	if err := executor.Add(job, object.Namespace, object.Pod); err != nil {
		return job, err
	}
	err = drive.Run(ctx, &job, executor, nil)
	return job, err
}

// Queue makes a directory that has a file under todo for each item. A worker takes
// an item by moving its file to taken, which only one of them can do.
func Queue(items []string) (dir string, err error) {
	dir, err = os.MkdirTemp("", "queue")
	if err != nil {
		return "", err
	}
	for _, state := range []string{"todo", "taken"} {
		if err := os.Mkdir(filepath.Join(dir, state), 0o700); err != nil {
			return dir, err
		}
	}
	for i, item := range items {
		if err := os.WriteFile(filepath.Join(dir, "todo", fmt.Sprintf("%06d", i)), []byte(item), 0o600); err != nil {
			return dir, err
		}
	}
	return dir, nil
}
