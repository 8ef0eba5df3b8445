package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/jobplan/jobplan/examples/jobrun/internal/report"
	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/examples/jobrun/internal/store"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// defaultPods is long enough to show on a timeline, and short enough for any schedule
// of five fields.
const defaultPods = "10s:0"

// runOptions are the flags of run.
type runOptions struct {
	runner.Config
	asProcesses, asJSON bool
	stateDir            string
}

func (c console) run(args []string) (err error) {
	flags := c.flags("run", "FILE...", "Runs the Jobs, CronJobs and JobSets in the files. Prints events as they happen, then a summary.")
	o, err := parseRunFlags(flags, args)
	if err != nil {
		return err
	}
	objects, err := c.load(flags)
	if err == nil && o.asProcesses {
		err = checkForProcesses(objects)
	}
	if err != nil {
		return err
	}
	if o.stateDir != "" {
		o.Store, err = store.Open(o.stateDir)
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, o.Store.Close()) }()
	}

	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	output := report.Options{Out: c.out, Aside: c.err, Style: c.style(), Virtual: !o.asProcesses, Fail: stop}
	var reporter report.Reporter = report.NewText(output)
	if o.asJSON {
		reporter = report.NewJSON(output)
	}
	o.Reporter = reporter
	e, err := runner.New(objects, o.Config)
	if err != nil {
		return err
	}

	hurry, release := catchSignals(stop)
	defer release()
	result, err := e.Run(ctx, hurry)
	if err := cmp.Or(err, reporter.Finish(result), context.Cause(ctx)); err != nil {
		return err
	}
	if result.Failed {
		return errJobFailed
	}
	return nil
}

func parseRunFlags(flags *pflag.FlagSet, args []string) (o runOptions, err error) {
	executorFlag(flags, &o.asProcesses, "`NAME` is sim, which uses virtual time and runs no command, or process, "+
		"which runs each container's command on this host (default sim)")
	pods := flags.StringArray("pods", nil, "for sim: the `SCRIPT` of run times and exit codes of each Job's "+
		"first, second... run of a Pod, such as 5s:1,30s:0; the last entry repeats. Give it again as ROLE=SCRIPT "+
		"for a role of a JobSet (default "+defaultPods+")")
	timeFlag(flags, &o.Start, "start", "for sim: the `TIME` at which the objects are created, in RFC 3339 (default now)")
	flags.Func("for", "go on for this `DURATION`, such as 90m (default: until all has ended, or "+
		runner.Span(runner.DefaultSpan)+" if a CronJob is simulated)", func(text string) (err error) {
		o.For, err = time.ParseDuration(text)
		if err != nil || o.For <= 0 {
			return errors.New("it must be a positive duration in h, m or s, such as 90m or 168h")
		}
		return nil
	})
	flags.StringVar(&o.stateDir, "state", "", "keep the status in `DIR`, so that the same command resumes after a crash")
	outputFlag(flags, &o.asJSON, "one document with every Job and Pod")
	if err := parse(flags, args); err != nil {
		return o, err
	}

	if flags.Changed("state") && o.stateDir == "" {
		return o, errors.New("--state needs a directory")
	}
	if !o.asProcesses {
		return o, o.parsePods(*pods)
	}
	for _, name := range []string{"pods", "start"} {
		if flags.Changed(name) {
			return o, fmt.Errorf("--%s is for a simulation, and cannot go with --executor process", name)
		}
	}
	return o, nil
}

func (o *runOptions) parsePods(values []string) error {
	o.RoleFates = map[string]sim.Fates{}
	for _, value := range append([]string{defaultPods}, values...) {
		role, script, forRole := strings.Cut(value, "=")
		if !forRole {
			script = value
		}
		fates, err := sim.ParseScript(script)
		switch {
		case strings.Contains(role, ",") && forRole, strings.Contains(script, "="):
			return fmt.Errorf("--pods %.80q: give each role a --pods of its own", value)
		case err != nil:
			return fmt.Errorf("--pods: %w (the form is TIME:CODE,... as in 5s:1,30s:0)", err)
		case forRole:
			o.RoleFates[strings.TrimSpace(role)] = fates
		default:
			o.Fates = fates
		}
	}
	return nil
}

func executorFlag(flags *pflag.FlagSet, asProcesses *bool, about string) {
	flags.Func("executor", about, func(name string) error {
		*asProcesses = name == "process"
		if !*asProcesses && name != "sim" {
			return errors.New("it must be sim or process")
		}
		return nil
	})
}

// style says what standard output can show.
func (c console) style() report.Style {
	file, ok := c.out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return report.Style{}
	}
	return report.Style{
		Color: os.Getenv("NO_COLOR") == "",
		Width: func() int {
			width, _, _ := term.GetSize(int(file.Fd()))
			return cmp.Or(max(width, 0), 80)
		},
	}
}
