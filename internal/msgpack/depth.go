package msgpack

// NestsWithin reports whether data, which Marshal made, has no value inside more than limit lists and maps.
// The encoder has no bound of its own, so it can write what no decoder will read.
func NestsWithin(data []byte, limit int) bool {
	var unread []int // values, of each list or map that is open
	for len(data) > 0 {
		for len(unread) > 0 && unread[len(unread)-1] == 0 {
			unread = unread[:len(unread)-1]
		}
		if len(unread) > limit {
			return false
		}
		if len(unread) > 0 {
			unread[len(unread)-1]--
		}
		form, _ := formOf(data[0])
		count := 0
		for _, b := range data[1 : 1+form.countWidth] {
			count = count<<8 | int(b)
		}
		count, data = count+form.count, data[1+form.countWidth:]
		if form.valuesEach == 0 {
			data = data[count:]
		} else {
			unread = append(unread, count*form.valuesEach)
		}
	}
	return true
}
