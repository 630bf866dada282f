package driver

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// ConfigError is a config block that does not fit the driver's schema.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return "failed to parse config: " + e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }

// DecodeConfig fills the struct T, which is the schema, from a config block.
// A field's key is in its `config` tag, and its type is a string, bool, int or
// a slice of those. Scalars convert as in HCL: 80 is a string and "80" a
// number. The error is a *ConfigError that names every faulty key.
func DecodeConfig[T any](block map[string]any) (T, error) {
	var config T
	fields := map[string]reflect.Value{}
	for field, value := range reflect.ValueOf(&config).Elem().Fields() {
		fields[field.Tag.Get("config")] = value
	}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(block)) {
		field, known := fields[key]
		if !known {
			faults = append(faults, fmt.Errorf("no argument or block type is named %q", key))
		} else if block[key] != nil {
			if err := assign(field, reflect.ValueOf(block[key])); err != nil {
				faults = append(faults, fmt.Errorf("%q: %w", key, err))
			}
		}
	}
	if len(faults) > 0 {
		return config, &ConfigError{errors.Join(faults...)}
	}
	return config, nil
}

func assign(to, from reflect.Value) error {
	if to.Kind() == reflect.Slice {
		return assignList(to, from)
	}
	text, scalar := scalarText(from)
	switch to.Kind() {
	case reflect.String:
		if !scalar {
			return errors.New("a string is required")
		}
		to.SetString(text)
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("true or false is required")
		}
		to.SetBool(b)
	case reflect.Int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("a whole number is required")
		}
		to.SetInt(int64(n))
	default:
		panic("driver: a config schema has a field of type " + to.Type().String())
	}
	return nil
}

func assignList(to, from reflect.Value) error {
	if from.Kind() != reflect.Slice {
		return errors.New("a list is required")
	}
	to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
	for i := range from.Len() {
		if err := assign(to.Index(i), reflect.ValueOf(from.Index(i).Interface())); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}

// scalarText spells a string, bool or number, whichever decoder produced it.
func scalarText(v reflect.Value) (string, bool) {
	switch {
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64), true
	case v.CanInt(), v.CanUint(), v.Kind() == reflect.String, v.Kind() == reflect.Bool:
		return fmt.Sprint(v.Interface()), true
	}
	return "", false
}
