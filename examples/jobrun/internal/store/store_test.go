package store

import (
	"bytes"
	"encoding/binary"
	"flag"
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

var everyByte = flag.Bool("every-byte", false, "have TestDamageIsAnErrorOrDoesNoHarm flip a bit in every byte")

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
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("3")) }))
	require.NoError(t, db.Close())
	_, err = Open(dir)
	require.ErrorIs(t, err, ErrVersion)
	assert.ErrorContains(t, err, `its format is "3"`)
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
			got, err := s.Section("a").Load()
			require.NoError(t, err)
			require.Equal(t, records, got)
			s.db.NoSync = true
			for range 2 { // the second write takes the pages that the first has freed
				require.NoError(t, s.Section("a").Write(records))
			}
			require.NoError(t, s.Close())
			s, err = Open(dir)
			require.NoError(t, err)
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
		for i := range page {
			if i >= 64 && !*everyByte && random.IntN(page) >= 16 {
				continue
			}
			flipped := bytes.Clone(whole)
			flipped[at+i] ^= 1 << random.IntN(8)
			try(flipped)
		}
	}
	assert.Greater(t, refused, 100)

	// These pass bbolt's own check, and would show only in a write.
	const freelistPage, countAt, overflowAt, keySizeAt = 0x10, 10, 12, slotSize + 4
	for at := 0; at < len(whole); at += page {
		add := func(offset, n int) {
			damaged := bytes.Clone(whole)
			damaged[at+offset] += byte(n)
			try(damaged)
		}
		switch binary.NativeEndian.Uint16(whole[at+8:]) {
		case freelistPage:
			add(countAt, 1)
			add(overflowAt, 1)
		case branchPage:
			add(keySizeAt, -1)
		}
	}
}

func TestSoundStateOfAnyShapeOpens(t *testing.T) {
	dir, random, records := t.TempDir(), rand.New(rand.NewPCG(3, 4)), map[string][]byte{}
	for round := range 60 {
		s, err := Open(dir)
		require.NoError(t, err)
		s.db.NoSync = true
		// Long keys make a deep tree, which grows and shrinks by runs of neighbours.
		for range 5 {
			changes, first, deleting := map[string][]byte{}, random.IntN(1000), random.IntN(3) <= round/10%2
			for i := range 1 << random.IntN(10) {
				key := fmt.Sprintf("%0200d", (first+i)%1000)
				if deleting {
					changes[key] = nil
					delete(records, key)
				} else {
					changes[key] = make([]byte, 1<<random.IntN(13))
					records[key] = changes[key]
				}
			}
			require.NoError(t, s.Section("a").Write(changes))
		}
		assertHolds(t, s, records)
	}
}
