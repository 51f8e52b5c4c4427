// Package noise makes values for tests that fill a disk or search its files, which compression would otherwise defeat.
package noise

import (
	"encoding/base64"
	"math/rand/v2"
)

// Text returns n bytes that are stored as they are. They are the same each time, and need no escape in JSON.
func Text(n int) string {
	random := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	return base64.RawURLEncoding.EncodeToString(random)[:n]
}
