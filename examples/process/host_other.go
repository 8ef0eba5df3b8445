//go:build !linux && !darwin

package process

import (
	"context"
	"errors"
	"fmt"
	"runtime"
)

var errUnsupported = fmt.Errorf("the process executor needs Linux or macOS, not %s: %w", runtime.GOOS, errors.ErrUnsupported)

type (
	host  struct{ session string }
	child struct{}
)

// AdoptOrphans does nothing on this system.
func AdoptOrphans() {}

func newHost(string) (*host, error) { return nil, errUnsupported }

func (*host) admit(context.Context, int, func(...string)) (func(), error) { return nil, errUnsupported }
func (*host) start(_, _ context.Context, _ command) (*child, error)       { return nil, errUnsupported }
func (*host) close() error                                                { return errUnsupported }
func (*child) wait(func(context.Context), func(string)) exit              { return exit{} }
