package ledger

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/jobplan/jobplan/internal/timing"
)

// coder packs values into as few bits as they need, or unpacks them. Each method takes the value
// to write, and returns the value that was written or read, so that a layout is stated once. After
// a fault in reading it sets failed and returns zeros.
type coder struct {
	version         int
	reading, failed bool

	data []byte
	// pending holds, in its low held bits, what is not in data yet, or has not been returned yet.
	pending uint64
	held    int
	// lastTime is the one from which the next is a step.
	lastTime time.Time
}

func (c *coder) require(ok bool) bool {
	c.failed = c.failed || !ok
	return !c.failed
}

func (c *coder) write(v uint64, n int) {
	if c.held+n > 64 {
		c.flush()
	}
	c.pending, c.held = c.pending<<(n&63)|v, c.held+n
}

// flush moves the whole bytes that have been written into data.
func (c *coder) flush() {
	size := len(c.data) + c.held/8
	c.data, c.held = binary.BigEndian.AppendUint64(c.data, c.pending<<(64-c.held))[:size], c.held%8
}

// maxBits is the most that can be coded at once.
const maxBits = 56

// bits codes n bits, for n up to maxBits.
func (c *coder) bits(v uint64, n int) uint64 {
	if !c.reading {
		c.write(v, n)
		return v
	}
	for ; c.held < n && len(c.data) > 0; c.held += 8 {
		c.pending, c.data = c.pending<<8|uint64(c.data[0]), c.data[1:]
	}
	if !c.require(c.held >= n) {
		return 0
	}
	c.held -= n
	return c.pending >> c.held & (1<<n - 1)
}

func (c *coder) flag(set bool) bool {
	if c.reading {
		return c.bits(0, 1) == 1
	}
	c.write(uint64(oneIf(set)), 1)
	return set
}

// number codes n+1 after as many zeros as that has further bits: 0 takes one bit, 1 and 2 take
// three, and 3 to 6 take five. This is the Exp-Golomb code. Reading refuses more than limit.
func (c *coder) number(n, limit int64) int64 {
	zeros := bits.Len64(uint64(n+1)) - 1
	if !c.reading {
		size := 2*zeros + 1
		if size > maxBits {
			c.write(0, zeros)
			size -= zeros
		}
		c.write(uint64(n+1), size)
		return n
	}
	const maxZeros = 40
	for zeros = 0; !c.flag(false) && c.require(zeros < maxZeros); {
		zeros++
	}
	n = int64(1<<zeros|c.bits(0, zeros)) - 1
	if !c.require(n <= limit) {
		return 0
	}
	return n
}

func (c *coder) int32(n, limit int32) int32 { return int32(c.number(int64(n), int64(limit))) }

// numberBits returns the size of a number.
func numberBits(n int32) int64 { return int64(2*bits.Len32(uint32(n)+1) - 1) }

// time codes a time as a step from the one before.
func (c *coder) time(t time.Time) time.Time {
	if !c.flag(!t.IsZero()) {
		return time.Time{}
	}
	if !c.flag(!t.Equal(c.lastTime)) {
		return c.lastTime
	}
	seconds := c.lastTime.Unix()
	if c.flag(t.Unix() < seconds) {
		seconds -= c.number(seconds-t.Unix(), seconds-timing.Zero)
	} else {
		seconds += c.number(t.Unix()-seconds, timing.Last-seconds)
	}
	c.lastTime = time.Unix(seconds, c.nanoseconds(int64(t.Nanosecond()))).UTC()
	return c.lastTime
}

func (c *coder) duration(d time.Duration) time.Duration {
	seconds := c.number(int64(d/time.Second), math.MaxInt64/int64(time.Second)-1)
	return time.Duration(seconds*1e9 + c.nanoseconds(int64(d%time.Second)))
}

func (c *coder) nanoseconds(n int64) int64 {
	if !c.flag(n != 0) {
		return 0
	}
	n = int64(c.bits(uint64(n), 30))
	c.require(n < 1e9)
	return n
}

func (c *coder) text(s string) string {
	text := make([]byte, c.number(int64(len(s)), int64(len(c.data))))
	copy(text, s)
	for i := range text {
		text[i] = byte(c.bits(uint64(text[i]), 8))
	}
	return string(text)
}

// size returns how many bits have been written.
func (c *coder) size() int64 { return 8*int64(len(c.data)) + int64(c.held) }

// pad codes the zeros that fill the last byte.
func (c *coder) pad() {
	if c.reading {
		c.require(len(c.data) == 0 && c.bits(0, c.held) == 0)
	} else {
		c.write(0, -c.held&7)
		c.flush()
	}
}
