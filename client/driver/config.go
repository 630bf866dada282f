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

// KeyCheck returns a *ConfigError if a config block has keys that a driver lacks, or values of the wrong
// type. It needs no host and judges no value, so it can be asked before references are resolved in earnest.
type KeyCheck func(block map[string]any) error

// DecodeConfig fills the struct T, which is the schema, from a config block.
// A field's key is in its `config` tag. Its type is a string, bool or int, a
// struct for a nested block, or a slice or a map by string of those. Scalars
// convert as in HCL: 80 is a string and "80" a number. A block may be written
// as an object or as a list of objects, which for a map are merged. The error
// is a *ConfigError that names every faulty key.
func DecodeConfig[T any](block map[string]any) (T, error) {
	var config T
	if err := assignFields(reflect.ValueOf(&config).Elem(), block); err != nil {
		return config, &ConfigError{err}
	}
	return config, nil
}

func assignFields(to reflect.Value, block map[string]any) error {
	fields := map[string]reflect.Value{}
	for field, value := range to.Fields() {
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
	return errors.Join(faults...)
}

func assign(to, from reflect.Value) error {
	switch to.Kind() {
	case reflect.Slice:
		return assignList(to, from)
	case reflect.Struct:
		return assignBlock(to, from)
	case reflect.Map:
		return assignMap(to, from)
	default:
		return assignScalar(to, from)
	}
}

func assignScalar(to, from reflect.Value) error {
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
	if from.Kind() == reflect.Map && to.Type().Elem().Kind() == reflect.Struct {
		from = reflect.ValueOf([]any{from.Interface()})
	}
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

func assignBlock(to, from reflect.Value) error {
	all, ok := objects(from)
	switch {
	case !ok:
		return errors.New("a block is required")
	case len(all) > 1:
		return fmt.Errorf("only one block is allowed, not %d", len(all))
	case len(all) == 0:
		return nil
	}
	return assignFields(to, all[0])
}

func assignMap(to, from reflect.Value) error {
	all, ok := objects(from)
	if !ok {
		return errors.New("a map or a block is required")
	}
	to.Set(reflect.MakeMap(to.Type()))
	for _, object := range all {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			value := reflect.New(to.Type().Elem()).Elem()
			if err := assign(value, reflect.ValueOf(object[key])); err != nil {
				return fmt.Errorf("%q: %w", key, err)
			}
			to.SetMapIndex(reflect.ValueOf(key), value)
		}
	}
	return nil
}

// objects reads an object, or a list of objects.
func objects(from reflect.Value) (all []map[string]any, ok bool) {
	if from.Kind() != reflect.Slice {
		if !from.IsValid() {
			return nil, false
		}
		object, ok := from.Interface().(map[string]any)
		return []map[string]any{object}, ok
	}
	for i := range from.Len() {
		object, ok := from.Index(i).Interface().(map[string]any)
		if !ok {
			return nil, false
		}
		all = append(all, object)
	}
	return all, true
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
