package seal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheStoredFormStaysTheSame(t *testing.T) {
	const stored = "1.42.1b50e71e94dd1979"
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{UID: "5f1c", ResourceVersion: "42", Annotations: map[string]string{"jobplan/seal": stored}},
		Status:     batchv1.JobStatus{Succeeded: 3, Failed: 1},
	}
	assert.Equal(t, stored, New(job, "ledger"))
	assert.True(t, Fits(job, "ledger"))
	assert.Equal(t, "42", Version(job))
}
