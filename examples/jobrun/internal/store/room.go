package store

import (
	"os"
	"path/filepath"
)

// Stopping a run rewrites the record of each Pod, which then has an outcome and is longer.
const (
	leastRoom = 64 << 10
	mostRoom  = 32 << 20
)

// room is disk space that is set aside, in a file that has no name and so cannot be left behind.
type room struct {
	file *os.File
	size int64
}

// KeepRoom sets disk space aside, and more as the state grows, until FreeRoom. It takes
// what it can get: a disk that is full already shows in the next write.
func (s *Store) KeepRoom() {
	file, err := os.CreateTemp(filepath.Dir(s.path), draftPrefix)
	if err != nil {
		return
	}
	os.Remove(file.Name())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room = room{file: file}
}

// FreeRoom gives the space back, so that a run which has filled the disk can still
// record how it ended.
func (s *Store) FreeRoom() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.room.file != nil {
		s.room.file.Close()
		s.room = room{}
	}
}

// grow keeps the room in step with a state of that size.
func (r *room) grow(stateSize int64) {
	if missing := min(leastRoom+2*stateSize, mostRoom) - r.size; r.file != nil && missing > 0 {
		n, _ := r.file.Write(make([]byte, missing))
		r.size += int64(n)
	}
}
