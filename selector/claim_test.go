package selector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/selector"
)

func TestClaim(t *testing.T) {
	for _, c := range []struct {
		controller, app string
		// With nothing being deleted, then the Pod, the owner, and both.
		want [4]string
	}{
		{"me", "web", [4]string{"Keep", "Keep", "Keep", "Keep"}},
		{"me", "db", [4]string{"Release", "Release", "Ignore", "Ignore"}},
		{"", "web", [4]string{"Adopt", "Ignore", "Ignore", "Ignore"}},
		{"", "db", [4]string{"Ignore", "Ignore", "Ignore", "Ignore"}},
		{"other", "web", [4]string{"Ignore", "Ignore", "Ignore", "Ignore"}},
		{"other", "db", [4]string{"Ignore", "Ignore", "Ignore", "Ignore"}},
	} {
		for i, want := range c.want {
			owner := selector.Owner{UID: "me", Selector: selector.MustParse("app=web"), Deleting: i >= 2}
			pod := selector.Pod{Labels: labels{"app": c.app}, ControllerUID: c.controller, Deleting: i%2 == 1}
			assert.Equal(t, want, owner.Claim(pod).String(), "%+v, %+v", owner, pod)

			pod.Namespace = "elsewhere"
			assert.Equal(t, selector.Ignore, owner.Claim(pod))
		}
	}
	assert.Equal(t, "Claim(9)", selector.Claim(9).String())
}
