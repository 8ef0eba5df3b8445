//go:build linux || darwin

package process_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/process"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestASpoolThatIsNotReadLosesNothingAndHoldsLittleMemory(t *testing.T) {
	const pieces = 1000 // of 64 KiB
	piece := func(i int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%7d\n", i), 8<<10) }
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	reader, writer := io.Pipe()
	spool, before := process.NewSpool(writer, nil), liveBytes()
	for i := range pieces {
		_, err := spool.Write(piece(i))
		require.NoError(t, err)
	}
	assert.Less(t, liveBytes()-before, int64(16<<20))
	files, _ := os.ReadDir(dir)
	assert.Empty(t, files, "a crash would leave them behind")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	spool.Pace(ctx)
	require.Error(t, ctx.Err(), "Pace did not wait")

	go func() {
		spool.Pace(t.Context())
		writer.CloseWithError(spool.Flush())
	}()
	got := piece(0)
	for i := range pieces {
		_, err := io.ReadFull(reader, got)
		require.NoError(t, err)
		require.True(t, bytes.Equal(piece(i), got), "piece %d", i)
	}
	_, err := reader.Read(got)
	assert.Equal(t, io.EOF, err)
}

func TestASpoolTellsOfAClosedPipeAtOnce(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	failures := make(chan error, 1)
	spool := process.NewSpool(writer, func(err error) { failures <- err })
	fmt.Fprintln(spool, "first")
	require.ErrorIs(t, <-failures, io.ErrClosedPipe)
	_, err := fmt.Fprintln(spool, "second")
	require.ErrorIs(t, err, io.ErrClosedPipe)
	assert.ErrorIs(t, spool.Flush(), io.ErrClosedPipe)
}

func TestASpoolWithNoRoomSaysSoAndPassesOnWhatItTook(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var out bytes.Buffer
	spool := process.NewSpool(&out, nil)
	fmt.Fprint(spool, "taken")
	_, err := spool.Write(make([]byte, 5<<20))
	require.ErrorContains(t, err, "keeping output that has not been read: open ")
	assert.Equal(t, err, spool.Flush())
	assert.Equal(t, "taken", out.String())
}
