// Jobrun runs Kubernetes Jobs, CronJobs and JobSets without Kubernetes: in a simulation, or as
// processes on this host. Every decision is jobplan's, so it also shows how to embed
// the library. Its manual is docs/jobrun.md.
//
// Usage:
//
//	jobrun run [flags] FILE...
//	jobrun check [flags] FILE...
//	jobrun next [flags] SCHEDULE
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
	_ "time/tzdata" // for machines without zone files

	"github.com/spf13/pflag"

	"github.com/jobplan/jobplan/examples/jobrun/internal/report"
	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
)

const usage = `jobrun runs Kubernetes Jobs, CronJobs and JobSets without Kubernetes.

Usage:
  jobrun run [flags] FILE...     run them, in a simulation unless told otherwise
  jobrun check [flags] FILE...   validate them
  jobrun next [flags] SCHEDULE   print the ticks of a cron schedule

The FILE "-" is standard input. "jobrun COMMAND --help" lists the flags.

Exit status: 0 if no Job or JobSet failed, 1 if one did or would retry for ever,
2 for bad input or usage, 130 after Ctrl-C.
`

// The exit statuses. A signal gives its number on top of exitSignal, as in a shell.
const (
	exitOK     = 0
	exitFailed = 1
	exitError  = 2
	exitSignal = 128
)

// errJobFailed has been reported by the time that it is returned.
var errJobFailed = errors.New("a Job has failed")

func main() {
	process.AdoptOrphans()
	os.Exit(console{os.Stdin, os.Stdout, os.Stderr}.main(os.Args[1:]))
}

// console is the standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func (c console) main(args []string) int {
	var signalled signalError
	switch err := c.dispatch(args); {
	case err == nil || errors.Is(err, pflag.ErrHelp):
		return exitOK
	case errors.Is(err, errJobFailed):
		return exitFailed
	case errors.As(err, &signalled):
		return signalled.status()
	case errors.Is(err, syscall.EPIPE): // the reader has seen enough
		return signalError{syscall.SIGPIPE}.status()
	default:
		for line := range strings.Lines(err.Error()) {
			c.note(strings.TrimSuffix(line, "\n"))
		}
		return exitError
	}
}

func (c console) dispatch(args []string) error {
	if len(args) == 0 {
		fmt.Fprint(c.err, usage, "\n")
		return errors.New("a command is needed")
	}
	switch command, args := args[0], args[1:]; command {
	case "run":
		return c.run(args)
	case "check":
		return c.check(args)
	case "next":
		return c.next(args)
	case "help", "-h", "--help":
		if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			return c.dispatch([]string{args[0], "--help"})
		}
		_, err := fmt.Fprint(c.out, usage)
		return err
	default:
		return fmt.Errorf("unknown command %q: the commands are run, check and next", command)
	}
}

func (c console) note(text string) { report.WriteNote(c.err, text) }

// flags returns the flags of a command, whose help goes to standard output.
func (c console) flags(command, operands, about string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(command, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.Usage = func() {
		fmt.Fprintf(c.out, "Usage: jobrun %s [flags] %s\n\n%s\n\nFlags:\n%s", command, operands, about, flags.FlagUsagesWrapped(80))
	}
	return flags
}

func parse(flags *pflag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return fmt.Errorf("%w (see jobrun %s --help)", err, flags.Name())
	}
	return nil
}

// load reads the files that a command is given.
func (c console) load(flags *pflag.FlagSet) ([]manifest.Object, error) {
	if flags.NArg() == 0 {
		return nil, fmt.Errorf("%s needs a FILE, or - for standard input", flags.Name())
	}
	set, err := manifest.Load(c.in, flags.Args()...)
	for _, note := range set.Notes {
		c.note(note)
	}
	return set.Objects, err
}

// outputFlag defines -o.
func outputFlag(flags *pflag.FlagSet, asJSON *bool, about string) {
	flags.FuncP("output", "o", "`FORMAT` is text, or json for "+about, func(format string) error {
		*asJSON = format == "json"
		if !*asJSON && format != "text" {
			return errors.New("it must be text or json")
		}
		return nil
	})
}

// timeFlag defines a flag for an instant. One without an offset would be ambiguous.
func timeFlag(flags *pflag.FlagSet, t *time.Time, name, about string) {
	flags.Func(name, about, func(text string) (err error) {
		*t, err = time.Parse(time.RFC3339, text)
		if err != nil {
			return errors.New("it must be a time in RFC 3339, such as 2030-01-31T09:00:00Z or 2030-01-31T09:00:00+01:00")
		}
		if t.Year() < 1900 || !t.Before(runner.LastTime) {
			return errors.New("it must be in the years 1900 to 9998")
		}
		return nil
	})
}
