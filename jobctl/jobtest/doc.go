// Package jobtest is for testing code that embeds jobctl, or that does the same
// work in its own way.
//
// [TestExecutor] tells whether an executor keeps the caller's duties.
package jobtest
