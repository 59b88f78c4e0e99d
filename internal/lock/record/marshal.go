package record

import (
	"fmt"
	"reflect"
	"strings"
)

// Marshal writes a struct as a JSON object, by its json tags. Its fields may be text, booleans,
// finite numbers, lists of integers, pointers to those, and embedded structs.
//
// It is for what every run writes: its terms, its activity and its entry in the history.
// encoding/json studies each type at its first use, and the benchmark shows that every run would
// pay for that. Whatever only some runs write uses encoding/json, and so does all reading.
func Marshal[Struct any](object Struct) []byte {
	members := marshalFields(reflect.ValueOf(object))
	return []byte("{" + strings.Join(members, ",") + "}")
}

func marshalFields(object reflect.Value) (members []string) {
	for i := range object.NumField() {
		field, value := object.Type().Field(i), object.Field(i)
		if field.Anonymous {
			members = append(members, marshalFields(value)...)
			continue
		}
		key, omitEmpty := strings.CutSuffix(field.Tag.Get("json"), ",omitempty")
		isEmpty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
		if !omitEmpty || !isEmpty {
			members = append(members, `"`+key+`":`+marshalValue(value))
		}
	}
	return members
}

func marshalValue(value reflect.Value) string {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return "null"
		}
		return marshalValue(value.Elem())
	case reflect.String:
		return string(Quote(value.String()))
	case reflect.Slice:
		return strings.ReplaceAll(fmt.Sprint(value), " ", ",")
	default:
		return fmt.Sprint(value)
	}
}
