package classic

import "time"

// Save is a generation that must be stored.
type Save struct {
	Generation
	waiting []func(now time.Time, err error)
}

// save asks for a generation to be stored, in the place of any that has yet to be.
func (g *Group) save(next Generation, then func(now time.Time, err error)) {
	g.latest = next
	g.afterSave = append(g.afterSave, then)
}

// NextSave returns what to store, or nil. Call Done on one before asking for the next.
func (g *Group) NextSave() *Save {
	if len(g.afterSave) == 0 {
		return nil
	}
	next := &Save{g.latest, g.afterSave}
	g.afterSave = nil
	return next
}

// Done tells the group how storing went. It counts as a call on the group.
func (s *Save) Done(now time.Time, err error) {
	for _, then := range s.waiting {
		then(now, err)
	}
}
