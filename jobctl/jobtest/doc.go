// Package jobtest is for testing code that embeds jobctl, or that does the same
// work in its own way.
//
//   - [TestExecutor] tells whether an executor keeps the caller's duties.
//   - [Checker] judges the events of any controller, and names the [Invariant]
//     that they break.
//   - [Specs], [States] and [Histories] are generators for rapid, which can be
//     limited to any [Feature] and any [sim.Fault].
package jobtest
