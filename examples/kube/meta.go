package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/jobplan/jobplan/examples/kube/internal/seal"
)

const (
	// ManagedBy is the spec.managedBy of the Jobs that jobplan's controller runs.
	ManagedBy = "github.com/jobplan/jobplan"
	// ExtensionsAnnotation holds Spec.Extensions as JSON.
	ExtensionsAnnotation = "jobplan/extensions"
	// LedgerAnnotation holds Status.Ledger.
	LedgerAnnotation = "jobplan/ledger"
	// StartedAnnotation on a Pod holds its [StartNote].
	StartedAnnotation = "jobplan/started"
)

// AnnotationError says that an annotation cannot be used. Trying again does not
// help until someone edits it.
type AnnotationError struct {
	// Key is ExtensionsAnnotation or LedgerAnnotation.
	Key string
	Err error
}

// Error names the annotation and what is wrong with it.
func (e *AnnotationError) Error() string { return fmt.Sprintf("annotation %s: %v", e.Key, e.Err) }

// Unwrap returns the cause.
func (e *AnnotationError) Unwrap() error { return e.Err }

// Controlled returns those of a list's items that have owner as their controller.
func Controlled[T any, P interface {
	*T
	metav1.Object
}](owner metav1.Object, items []T) []P {
	controlled := make([]P, 0, len(items))
	for i := range items {
		if item := P(&items[i]); metav1.IsControlledBy(item, owner) {
			controlled = append(controlled, item)
		}
	}
	return controlled
}

// decodeExtensions is strict, since no API server has checked the text, and a
// misspelt timeout would otherwise be none.
func decodeExtensions[E any](text string) (E, error) {
	var extensions E
	faults, err := strictjson.UnmarshalStrict([]byte(text), &extensions)
	if err := errors.Join(append(faults, err)...); err != nil {
		return extensions, &AnnotationError{ExtensionsAnnotation, err}
	}
	return extensions, nil
}

func setExtensions[E any](meta *metav1.ObjectMeta, extensions E) error {
	text, err := json.Marshal(extensions)
	if err != nil {
		return &AnnotationError{ExtensionsAnnotation, err}
	}
	if string(text) == "{}" {
		text = nil
	}
	annotate(meta, ExtensionsAnnotation, string(text))
	return nil
}

// annotationSlack is left free for the seal, and so that others can still annotate
// a Job whose ledger has all of its budget.
const annotationSlack = 4 << 10

// ledgerBudget returns what the other annotations leave for the ledger. It is at
// least 1, since 0 is no limit.
func ledgerBudget(annotations map[string]string) int {
	budget := validation.TotalAnnotationSizeLimitB - annotationSlack - len(LedgerAnnotation)
	for key, value := range annotations {
		if key != LedgerAnnotation && key != seal.Annotation {
			budget -= len(key) + len(value)
		}
	}
	return max(budget, 1)
}

// annotate sets an annotation, or removes it if the value is empty.
func annotate(meta *metav1.ObjectMeta, key, value string) {
	if value == "" {
		delete(meta.Annotations, key)
	} else {
		metav1.SetMetaDataAnnotation(meta, key, value)
	}
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}

func optionalTime(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t}
}

// convert returns f of each element, and nil for none.
func convert[From, To any](list []From, f func(*From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = f(&list[i])
	}
	return converted
}
