package jobset_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// eventful returns a set whose status has a child in every state, and times that a wrong clock gave.
func eventful(t *testing.T) *rig {
	r := started(t, `'replicatedJobs': [{'name': 'a', 'replicas': 3}, {'name': 'b', 'replicas': 3}, {'name': 'c'}],
		'activeDeadlineSeconds': 600, 'successPolicy': {'operator': 'All', 'targetReplicatedJobs': ['a']},
		'extensions': {'backoff': {}, 'roles': {'c': {'maxRestarts': 2}}}`+
		rules("5", `{'action': 'RestartJob', 'targetReplicatedJobs': ['b']}`))
	r.Lag = 5*time.Second + time.Nanosecond
	r.fail("c-0")
	r.pass(r.Lag)
	r.step()
	r.pass(10 * time.Second)
	r.step()
	r.remove("b-2")
	r.unseen = true
	r.succeed("a-0")
	r.end("a-1", jobctl.SuccessCriteriaMet)
	r.fail("b-0")
	r.pass(r.Lag)
	r.step()
	r.child("b-1").Disowned = true
	r.fail("c-0")
	r.step()
	r.Now = noon
	r.step()
	return r
}

func TestAStatusOfFormat1OpensWhole(t *testing.T) {
	r := eventful(t)
	text, err := os.ReadFile("testdata/status-v1.json")
	require.NoError(t, err)
	var stored jobset.Status
	require.NoError(t, json.Unmarshal(text, &stored))
	assert.Equal(t, r.set.Status, stored)
	assert.Equal(t, `child 0: attempt 2 has succeeded
child 1: attempt 2 is succeeding
child 2: attempt 2 runs
child 3: attempt 3 is to follow after a delay
child 4: attempt 3 is to follow
child 5: attempt 2 is to be created
child 6: attempt 2 has failed`, stored.Ledger.Describe())
	again, err := json.Marshal(stored)
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(again))
}

func TestADamagedLedgerIsKeptAndRefused(t *testing.T) {
	r := eventful(t)
	sound, header := r.set.Status.Ledger.String(), make([]byte, 14)
	for _, text := range []string{
		"x", sound[:len(sound)-1], "2" + sound[1:],
		envelope.Seal(1, nil), envelope.Seal(1, append(header, 0)), envelope.Seal(1, append(header, 1, 0, 0, 0, 0, 0, 0)), envelope.Seal(1, append(header, 0, 0, 14, 0, 0, 0, 0)),
	} {
		require.NoError(t, json.Unmarshal([]byte(`{"ledger": "`+text+`"}`), &r.set.Status))
		assert.Equal(t, text, reloaded(t, r.set.Status).Ledger.String())
		assert.Contains(t, r.set.Status.Ledger.Describe(), "the ledger")
		_, err := jobset.Reconcile(r.set, r.Snapshot)
		var unreadable *jobctl.UnreadableError
		require.ErrorAs(t, err, &unreadable, text)
	}
	assert.Error(t, json.Unmarshal([]byte(`{"ledger": 1}`), &r.set.Status))
}

func TestTheLedgerOfAnotherSetCountsAsEmpty(t *testing.T) {
	r := started(t, one)
	r.set.UID, r.Children = "other", nil
	r.expect("create a-0#1")
}

// leaves calls visit with each plain value that can be reached through exported fields, and makes a
// value for each nil on the way.
func leaves(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		leaves(v.Elem(), visit)
	case reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		leaves(v.Index(0), visit)
	case reflect.Map:
		key, value := reflect.ValueOf("key"), reflect.New(v.Type().Elem()).Elem()
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		} else {
			value.Set(v.MapIndex(key))
		}
		leaves(value, visit)
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				leaves(v.Field(i), visit)
			}
		}
	default:
		visit(v)
	}
}

func alter(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(v.String() + "x")
	case reflect.Bool:
		v.SetBool(!v.Bool())
	default:
		v.SetInt(v.Int() + 1)
	}
}

func checkDeepCopy[T any](t *testing.T, deepCopy func(*T) *T) {
	var original, twin T
	leaves(reflect.ValueOf(&original), alter)
	leaves(reflect.ValueOf(&twin), alter)
	copied := deepCopy(&original)
	assert.Equal(t, twin, *copied)
	leaves(reflect.ValueOf(copied), alter)
	assert.Equal(t, twin, original)
}

func TestADeepCopySharesNothing(t *testing.T) {
	checkDeepCopy(t, (*jobset.Spec).DeepCopy)
	checkDeepCopy(t, (*jobset.Settings).DeepCopy)
	checkDeepCopy(t, (*jobset.Status).DeepCopy)
}

func TestEqualSeesEveryField(t *testing.T) {
	var status jobset.Status
	leaves(reflect.ValueOf(&status), alter)
	before := *status.DeepCopy()
	leaves(reflect.ValueOf(&status), func(v reflect.Value) {
		alter(v)
		assert.False(t, status.Equal(before))
		before = *status.DeepCopy()
	})
}
