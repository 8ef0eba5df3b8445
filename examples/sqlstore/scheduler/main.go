// Scheduler is a durable scheduler. Stop it or kill it at any time, and start it again: finished tasks
// are not run again, and those that were under way are.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/local"
	"github.com/jobplan/jobplan/examples/sqlstore"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C ends the program at once

	store, err := sqlstore.Open("jobs.db") // or a postgres:// URL
	check(err)
	defer store.Close()

	executor := local.New(map[string]local.Func{"resize": resize})
	loop, err := drive.Open(ctx, drive.Options{Executor: executor, Store: store, Pool: 8})
	check(err)

	everyMinute := local.Every("* * * * *")
	everyMinute.JobTemplate = &cronctl.JobTemplate{Spec: *local.Call("resize", local.Tasks(3, 3, 2))}
	check(loop.Submit(ctx,
		drive.Definition{Key: "photos/2029", Job: local.Call("resize", local.Tasks(100, 4, 2))},
		drive.Definition{Key: "photos/new", CronJob: &everyMinute}))
	check(loop.Run(ctx))
}

func resize(ctx context.Context, index int) error {
	time.Sleep(200 * time.Millisecond)
	fmt.Println(drive.ObjectOf(ctx).Key, index)
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
