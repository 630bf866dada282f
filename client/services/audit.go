package services

import "github.com/drover-sched/drover/internal/model"

// Idle reports whether no allocation wants anything of the catalogue.
func (r *Registrar) Idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.allocs) == 0
}

// Mend has each service sent again that should be in the catalogue, and is not intact there.
func (r *Registrar) Mend(intact func(Service) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entries := range r.allocs {
		for _, e := range entries {
			if e.Presence == Present && !intact(e.Service) {
				r.unsent[e] = struct{}{}
				r.wakeUp()
			}
		}
	}
}

// MayWant reports whether an allocation wants a service in the catalogue, or cannot yet tell.
func (r *Registrar) MayWant(allocID, id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mayWant(allocID, id)
}

// mayWant needs mu.
func (r *Registrar) mayWant(allocID, id string) bool {
	for _, e := range r.allocs[allocID] {
		if e.Presence == AsItIs || e.Presence == Present && e.ID == id { // the ID of the first kind may have references
			return true
		}
	}
	return false
}

// Evict has a service taken out of the catalogue, unless its allocation may want it.
func (r *Registrar) Evict(allocID, id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.mayWant(allocID, id) {
		r.put(&entry{Service: Service{ServiceRegistration: model.ServiceRegistration{AllocID: allocID, ID: id}}, last: true})
		r.wakeUp()
	}
}
