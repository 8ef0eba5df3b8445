// Package seal ties a Job's ledger to its status.
//
// Applying a saved copy of a Job puts its annotations back and leaves its status.
// The old ledger knows nothing of the Pods that have been counted since, and would
// count them again. A seal shows that the two no longer belong together.
package seal

import (
	"encoding/binary"
	"hash/fnv"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
)

// Annotation holds the seal: a format version, the resource version of the Job that
// was written over, and a checksum, joined by dots. Clusters store it, so a change
// needs a new format version, and the old one must still be read.
const Annotation = "jobplan/seal"

const format = "1."

// New returns the seal for a Job that is to be stored with a ledger.
func New(job *batchv1.Job, ledger string) string {
	return format + job.ResourceVersion + "." + strconv.FormatUint(checksum(job, ledger), 16)
}

// Fits reports whether a Job's seal was made for its UID, its counts and that ledger.
func Fits(job *batchv1.Job, ledger string) bool {
	_, text := fields(job)
	sum, err := strconv.ParseUint(text, 16, 64)
	return err == nil && sum == checksum(job, ledger)
}

// Version returns the resource version in a Job's seal. A later seal has a later one.
func Version(job *batchv1.Job) string {
	version, _ := fields(job)
	return version
}

// Due reports whether a Job's status has been written. Until then, any seal that
// it has was copied from another Job.
func Due(job *batchv1.Job) bool { return job.Status.Ready != nil || job.Status.StartTime != nil }

func fields(job *batchv1.Job) (version, sum string) {
	if rest, ok := strings.CutPrefix(job.Annotations[Annotation], format); ok {
		version, sum, _ = strings.Cut(rest, ".")
	}
	return version, sum
}

func checksum(job *batchv1.Job, ledger string) uint64 {
	var counts [8]byte
	binary.BigEndian.PutUint32(counts[:], uint32(job.Status.Succeeded))
	binary.BigEndian.PutUint32(counts[4:], uint32(job.Status.Failed))
	h := fnv.New64a()
	h.Write([]byte(job.UID))
	h.Write(counts[:])
	h.Write([]byte(ledger))
	return h.Sum64()
}
