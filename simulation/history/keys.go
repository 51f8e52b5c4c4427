package history

import "github.com/anishathalye/porcupine"

// NoRecord is the offset of a key that has no record, or whose newest is a tombstone.
const NoRecord = -1

// KeyAppend is an append of one record under a condition on its key, or with no ID a read of where that key's newest record is.
type KeyAppend struct {
	Span
	Outcome    Outcome // Failed is a conflict; other refusals are not recorded
	Topic, Key string
	ID         string
	Tombstone  bool `json:",omitempty"`
	Expected   int64
	Newest     int64 // as a read or a conflict reported it
}

// checkKeyAppends models each key by itself, as the offset of its newest record. So a conflict that another key caused has no explanation.
func (c *checker) checkKeyAppends() {
	type topicKey struct{ topic, key string }
	byKey := map[topicKey][]porcupine.Operation{}
	for _, a := range c.KeyAppends {
		if a.Outcome == Unknown {
			if _, stored := c.places[a.ID]; !stored {
				continue
			}
			a.Outcome = Done
			a.Return = never
		}
		key := topicKey{a.Topic, a.Key}
		byKey[key] = append(byKey[key], operation(a.Span, a))
	}
	for _, ops := range byKey {
		c.checkModel("linearizable-keys", ops, c.stepKey)
	}
}

// stepKey's state is one above the key's newest offset, since a model starts at 0.
func (c *checker) stepKey(state int64, input any) (possible bool, next int64) {
	newest := state - 1
	switch a := input.(KeyAppend); {
	case a.ID == "":
		return a.Newest == newest, state
	case a.Outcome == Failed:
		return a.Expected != newest && a.Newest == newest, state
	case a.Tombstone:
		return a.Expected == newest, NoRecord + 1
	default:
		return a.Expected == newest, c.places[a.ID].Offset + 1
	}
}
