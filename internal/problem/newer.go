package problem

import "errors"

// ErrNewerFormat marks stored or received bytes that a later release wrote. They are sound, so they are never treated as damage.
var ErrNewerFormat = errors.New("it was written by a newer release of Brock; upgrade this node")
