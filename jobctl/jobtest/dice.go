package jobtest

import (
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// pagedDice is dice that rapid rolls, a page at a time. A history that shrinks needs fewer
// rolls in one place, which would change the meaning of all that follow. Starting each
// part of it on a new page keeps the parts independent.
type pagedDice struct {
	t    *rapid.T
	left []uint16
}

var (
	anyRoll = rapid.Uint16()
	anyPage = rapid.Custom(func(t *rapid.T) []uint16 {
		page := make([]uint16, 24)
		for i := range page {
			page[i] = anyRoll.Draw(t, "roll")
		}
		return page
	})
)

func (p *pagedDice) roll(n int) int {
	if len(p.left) == 0 {
		p.turn(1)
	}
	value := int(p.left[0])
	p.left = p.left[1:]
	return value % n
}

// turn drops the rolls that are left, and draws some pages ahead.
func (p *pagedDice) turn(pages int) {
	for p.left = nil; pages > 0; pages-- {
		p.left = append(p.left, anyPage.Draw(p.t, "page")...)
	}
}

func pick[T any](roll sim.Dice, choices ...T) T { return choices[roll(len(choices))] }

// perhaps returns nil, or one of the choices.
func perhaps[T any](roll sim.Dice, choices ...T) *T {
	if i := roll(len(choices) + 1); i > 0 {
		return &choices[i-1]
	}
	return nil
}

// some returns a subset, which has each member once in n times.
func some[S ~uint32](roll sim.Dice, set S, n int) (subset S) {
	for member := range flagset.Each(set) {
		if roll(n) == n-1 {
			subset |= member
		}
	}
	return subset
}
