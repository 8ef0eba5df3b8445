// Package seeded makes the project's property tests repeat.
package seeded

import (
	"flag"
	"os"
	"strconv"
	"testing"

	_ "pgregory.net/rapid" // registers the flags
)

// Main runs a package's tests with a fixed seed and so many checks of each property.
// -rapid.seed and -rapid.checks on the command line override them.
func Main(m *testing.M, checks int) {
	for name, value := range map[string]int{"rapid.seed": 1, "rapid.checks": checks} {
		if err := flag.Set(name, strconv.Itoa(value)); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
