package jobctl

import (
	"hash/fnv"
	"maps"
	"math"
	"strconv"
	"strings"
)

// Where the Pods of an Indexed Job find their index and its history.
const (
	IndexEnv = "JOB_COMPLETION_INDEX"
	// IndexKey is both a label and an annotation.
	IndexKey = "batch.kubernetes.io/job-completion-index"

	failuresKey = "batch.kubernetes.io/job-index-failure-count"
	ignoredKey  = "batch.kubernetes.io/job-index-ignored-failure-count"
)

// Stamp is what a Pod gets on top of the caller's template.
type Stamp struct {
	// Labels include those of Spec.Template.
	Labels      map[string]string
	Annotations map[string]string
	// Env is for every container, init containers too, that does not set the
	// variable itself.
	Env map[string]string
	// Hostname is empty unless the Job is Indexed.
	Hostname string
}

// Stamp returns the labels, annotations, environment and hostname of a Pod that
// is to be created. The maps are the caller's to keep.
func (j Job) Stamp(c Creation) Stamp {
	stamp := Stamp{Labels: map[string]string{}}
	maps.Copy(stamp.Labels, j.Spec.Template.Metadata.Labels)
	if valueOr(j.Spec.CompletionMode, NonIndexed) != Indexed {
		return stamp
	}
	index := strconv.Itoa(int(c.Slot))
	stamp.Labels[IndexKey] = index
	stamp.Annotations = map[string]string{IndexKey: index}
	stamp.Env = map[string]string{IndexEnv: index}
	stamp.Hostname = hostname(j.Name, c.Slot)
	if j.Spec.BackoffLimitPerIndex != nil {
		stamp.Annotations[failuresKey] = strconv.Itoa(int(c.Failures))
		if c.Ignored > 0 {
			stamp.Annotations[ignoredKey] = strconv.Itoa(int(c.Ignored))
		}
	}
	return stamp
}

func hostname(job string, index int32) string { return job + "-" + strconv.Itoa(int(index)) }

// Identify sets Slot and Attempt in each of the Pods whose name a plan of this
// Job could have given, and leaves the others as they are. It tells a backend
// that stores only names each Pod's index, and saves Reconcile from doing the
// same on a copy of the snapshot.
func (j Job) Identify(pods []Pod) {
	names := namer{j.Name, tagOf(j.UID).text()}
	for i := range pods {
		if slot, attempt, ok := names.parse(pods[i].Name); ok {
			pods[i].Slot, pods[i].Attempt = slot, attempt
		}
	}
}

// tag is 30 bits that stand for a Job's UID, in Pod names and in the ledger. Both
// are stored, so the way to work it out can never change.
type tag uint32

const (
	tagBits = 30
	tagLen  = tagBits / 5
)

func tagOf(uid string) tag {
	h := fnv.New64a()
	h.Write([]byte(uid))
	// Multiplying carries a difference in the last byte up to the bits we keep.
	return tag(h.Sum64() * 0x9E3779B97F4A7C15 >> (64 - tagBits))
}

func (t tag) text() (text [tagLen]byte) {
	for i := range text {
		text[i] = "0123456789abcdefghjkmnpqrstvwxyz"[t>>(5*i)&31]
	}
	return text
}

// namer makes and reads Pod names, which have the form job-slot-tag-attempt.
type namer struct {
	job string
	tag [tagLen]byte
}

func (r *round) names() *namer { return &namer{r.job.Name, r.book.owner.text()} }

// maxNameLen lets a Pod's name serve as its hostname.
const maxNameLen = 63

// prefix returns as much of the Job's name as fits before a suffix of n bytes.
func (n *namer) prefix(suffixLen int) string {
	if len(n.job)+suffixLen <= maxNameLen {
		return n.job
	}
	return strings.TrimRight(n.job[:maxNameLen-suffixLen], ".")
}

func (n *namer) name(slot, attempt int32) string {
	suffixLen := digits(slot) + tagLen + digits(attempt) + len("---")
	name := append(make([]byte, 0, maxNameLen), n.prefix(suffixLen)...)
	name = strconv.AppendInt(append(name, '-'), int64(slot), 10)
	name = append(append(name, '-'), n.tag[:]...)
	name = strconv.AppendInt(append(name, '-'), int64(attempt), 10)
	return string(name)
}

func (n *namer) parse(name string) (slot, attempt int32, ok bool) {
	rest, attempt, ok := cutNumber(name)
	dash := len(rest) - tagLen - 1
	if !ok || attempt == 0 || dash < 0 || rest[dash] != '-' || rest[dash+1:] != string(n.tag[:]) {
		return 0, 0, false
	}
	rest, slot, ok = cutNumber(rest[:dash])
	return slot, attempt, ok && rest == n.prefix(len(name)-len(rest))
}

func (n *namer) gave(name string) bool {
	_, _, ok := n.parse(name)
	return ok
}

// cutNumber cuts a dash and a number, written as strconv would, off the end of s.
func cutNumber(s string) (rest string, n int32, ok bool) {
	const maxDigits = 10
	value, scale := int64(0), int64(1)
	i := len(s) - 1
	for ; i >= 0 && s[i]-'0' <= 9 && len(s)-i <= maxDigits; i-- {
		value += int64(s[i]-'0') * scale
		scale *= 10
	}
	count := len(s) - 1 - i
	if i < 0 || s[i] != '-' || count == 0 || (count > 1 && s[i+1] == '0') || value > math.MaxInt32 {
		return "", 0, false
	}
	return s[:i], int32(value), true
}
