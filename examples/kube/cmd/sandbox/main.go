//go:build linux

// Command sandbox runs a throwaway control plane on loopback until it is
// interrupted. Its Pods run no command, and succeed at once.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "usage: sandbox")
		os.Exit(2)
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := cluster.Installed(); err != nil {
		return err
	}
	c, err := cluster.Start(ctx, 20)
	if err != nil {
		return err
	}
	_, err = cluster.StartKubelet(ctx, c.Client)
	if err == nil {
		fmt.Printf("export KUBECONFIG=%s\n", c.Kubeconfig)
		<-ctx.Done()
	}
	return errors.Join(err, c.Stop())
}
