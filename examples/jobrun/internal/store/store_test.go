package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

// filled returns a closed state with several pages of records, its file and those records.
func filled(t *testing.T) (dir, file string, records map[string][]byte) {
	t.Helper()
	dir, records = filepath.Join(t.TempDir(), "deep", "state"), map[string][]byte{}
	s, err := Open(dir)
	require.NoError(t, err)
	for i := range 60 {
		records[fmt.Sprint("key", i)] = bytes.Repeat([]byte{byte(i)}, 1+i*5)
	}
	require.NoError(t, s.Section("a").Write(records))
	require.NoError(t, s.Section("ab").Write(map[string][]byte{"key1": []byte("another's")}))
	require.NoError(t, s.Section("a").Write(map[string][]byte{"key1": []byte("new"), "key2": nil, "absent": nil}))
	records["key1"] = []byte("new")
	delete(records, "key2")
	require.NoError(t, s.Close())
	return dir, filepath.Join(dir, FileName), records
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return data
}

func assertHolds(t *testing.T, s *Store, want map[string][]byte) {
	t.Helper()
	got, err := s.Section("a").Load()
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.NoError(t, s.Close())
}

func TestOneProcessAtATimeReadsWhatWasWritten(t *testing.T) {
	t.Parallel()
	dir, _, records := filled(t)
	s, err := Open(dir)
	require.NoError(t, err)
	_, err = Open(dir)
	require.ErrorIs(t, err, ErrInUse)
	assertHolds(t, s, records)
}

func TestFilesArePrivateAndDraftsAreRemoved(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	dir, file, records := filled(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, draftPrefix+"1"), nil, 0o600))
	s, err := Open(dir)
	require.NoError(t, err)
	assertHolds(t, s, records)

	for path, mode := range map[string]os.FileMode{dir: 0o700, file: 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm())
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAnotherVersionIsRefused(t *testing.T) {
	dir, file, _ := filled(t)
	db, err := bolt.Open(file, 0, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("2")) }))
	require.NoError(t, db.Close())
	_, err = Open(dir)
	require.ErrorIs(t, err, ErrVersion)
	assert.ErrorContains(t, err, `its format is "2"`)
}

func TestDamageIsAnErrorOrDoesNoHarm(t *testing.T) {
	dir, file, records := filled(t)
	whole, page := read(t, file), os.Getpagesize()
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	try := func(damaged []byte) {
		// A panic in bbolt leaves the old file mapped, and so locked, until the process ends.
		require.NoError(t, os.Remove(file))
		require.NoError(t, os.WriteFile(file, damaged, 0o600))
		s, err := Open(dir)
		if err == nil {
			assertHolds(t, s, records)
			return
		}
		refused++
		require.Regexp(t, "is damaged|another version", err)
		require.True(t, bytes.Equal(damaged, read(t, file)), "the file was changed")
	}

	for _, text := range []string{"", "text"} {
		try([]byte(text))
	}
	require.Equal(t, 2, refused)
	for at := 0; at < len(whole); at += page {
		try(whole[:at])
		blanked := bytes.Clone(whole)
		clear(blanked[at : at+page])
		try(blanked)
		if bytes.Equal(blanked, whole) {
			continue
		}
		// The start of a page says how to read the rest.
		for i := range 80 {
			flipped := bytes.Clone(whole)
			if i >= 64 {
				i = random.IntN(page)
			}
			flipped[at+i] ^= 1 << random.IntN(8)
			try(flipped)
		}
	}
	assert.Greater(t, refused, 100)
}
