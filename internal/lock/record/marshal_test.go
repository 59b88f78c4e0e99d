package record_test

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/record"
)

func TestMarshalAgreesWithEncodingJSON(t *testing.T) {
	type object struct {
		record.Terms
		Count    int    `json:"count"`
		Text     string `json:"text"`
		Optional *int64 `json:"optional"`
	}
	objects := []object{{}, {Terms: record.Terms{Activity: record.Activity{Commands: []int{}}}}, {Optional: new(int64)}}
	random := rand.New(rand.NewSource(1))
	for range 200 {
		value, generated := quick.Value(reflect.TypeFor[object](), random)
		require.True(t, generated)
		objects = append(objects, value.Interface().(object))
	}
	for _, o := range objects {
		want, err := json.Marshal(o)
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(record.Marshal(o)))
	}
}
