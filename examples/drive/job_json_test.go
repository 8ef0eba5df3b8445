package drive

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/jobctl"
)

// fill gives random values to all the exported fields within v, so that a new field is tested at once.
func fill(t *rapid.T, v reflect.Value) {
	if rapid.IntRange(0, 4).Draw(t, "zero") == 0 {
		return
	}
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"1,3-9", "<&>", "\xff", `"`, `\`, strings.Repeat("long", 300)})).Draw(t, "text")
	switch field := v.Addr().Interface().(type) {
	case *time.Time:
		zone := time.FixedZone("", 1800*rapid.IntRange(-1, 1).Draw(t, "zone"))
		*field = time.Unix(rapid.Int64Range(0, 1<<37).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "fraction")).In(zone)
	case interface{ UnmarshalText([]byte) error }:
		require.NoError(t, field.UnmarshalText([]byte(text)))
	case *[]jobctl.Condition:
		*field = make([]jobctl.Condition, rapid.IntRange(0, 3).Draw(t, "conditions"))
		for i := range *field {
			fill(t, v.Index(i))
		}
	default:
		switch v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				if name := v.Type().Field(i).Name; v.Field(i).CanSet() && name != "CronJob" && name != "JobSet" && name != "Tally" {
					fill(t, v.Field(i))
				}
			}
		case reflect.String:
			v.SetString(text)
		default:
			v.SetInt(int64(rapid.Int32().Draw(t, "number")))
		}
	}
}

func TestJobJSONSaysWhatMarshalDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s standing
		fill(t, reflect.ValueOf(&s).Elem())
		want, err := json.Marshal(struct {
			*standing
			Job jobctl.Status `json:"job"` // even if it is zero
		}{&s, s.Job})
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(s.jobJSON()))
	})
}
