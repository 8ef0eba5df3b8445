// Quickstart runs a thousand tasks, eight at a time, and tries each up to four times.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/jobplan/jobplan/examples/local"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	status, err := local.Run(ctx, local.Tasks(1000, 8, 3), func(ctx context.Context, index int) error {
		return resize(fmt.Sprintf("photo-%d.jpg", index))
	})
	fmt.Println(status.Succeeded, "succeeded, and these failed:", status.FailedIndexes)
	fmt.Println(err)
}

func resize(file string) error {
	if file == "photo-7.jpg" {
		return errors.New("the file is missing")
	}
	return nil
}
