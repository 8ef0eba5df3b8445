// Package e2e tests the controller, the adapter and the custom resources against a
// real control plane. The tests skip if its programs are not on the PATH, unless
// JOBPLAN_E2E is set.
package e2e
