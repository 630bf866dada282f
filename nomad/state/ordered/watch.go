package ordered

import "context"

// Watch remembers the ranges that one goroutine read from a View.
type Watch struct {
	db     *DB
	missed *commit // the first after the View's
	read   []place
	woken  chan struct{}
}

// Watch is Read, with a Watch for that View. Until Wait, it keeps the keys of all later commits in memory.
func (db *DB) Watch() (*View, *Watch) {
	now := db.head.Load()
	return &View{trees: now.trees}, &Watch{db: db, missed: now.next}
}

// Add notes that the keys with that prefix were read, whether or not there were any.
func (w *Watch) Add(index Index, prefix string) { w.read = append(w.read, place{index, prefix}) }

// Wait returns nil once a key in those ranges has been written since the View,
// or when also is closed, and else ctx's error. A second call does not wait.
func (w *Watch) Wait(ctx context.Context, also <-chan struct{}) error {
	if w.woken != nil {
		return ctx.Err()
	}
	w.woken = make(chan struct{}, 1)
	w.enter()
	defer w.leave()
	select {
	case <-w.woken:
	case <-also:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (w *Watch) enter() {
	w.db.mu.Lock()
	defer w.db.mu.Unlock()
	w.db.waiting.add(w)
	if w.missed.next != nil {
		var alone ranges
		alone.add(w)
		for made := w.missed; made.next != nil; made = made.next {
			alone.wake(made.written)
		}
	}
	w.missed = nil
}

func (w *Watch) leave() {
	w.db.mu.Lock()
	defer w.db.mu.Unlock()
	w.db.waiting.remove(w)
}

// ranges finds the Watches that cover a key, at a cost that does not grow with their number.
type ranges struct {
	watches map[place]map[*Watch]struct{}
	lengths map[Index]map[int]int // how many of an index's prefixes have each length
}

func (r *ranges) add(w *Watch) {
	if r.watches == nil {
		r.watches, r.lengths = map[place]map[*Watch]struct{}{}, map[Index]map[int]int{}
	}
	for _, at := range w.read {
		if r.lengths[at.index] == nil {
			r.lengths[at.index] = map[int]int{}
		}
		if r.watches[at] == nil {
			r.watches[at] = map[*Watch]struct{}{}
			r.lengths[at.index][len(at.key)]++
		}
		r.watches[at][w] = struct{}{}
	}
}

func (r *ranges) remove(w *Watch) {
	for _, at := range w.read {
		watches, watched := r.watches[at]
		if delete(watches, w); !watched || len(watches) > 0 {
			continue
		}
		delete(r.watches, at)
		lengths := r.lengths[at.index]
		if lengths[len(at.key)]--; lengths[len(at.key)] == 0 {
			delete(lengths, len(at.key))
		}
	}
}

// wake also forgets those that it wakes, so that a commit's further keys do not meet them again.
func (r *ranges) wake(written []place) {
	for _, at := range written {
		for length := range r.lengths[at.index] {
			for w := range r.watches[place{at.index, at.key[:min(length, len(at.key))]}] {
				select {
				case w.woken <- struct{}{}:
				default:
				}
				r.remove(w)
			}
		}
	}
}
