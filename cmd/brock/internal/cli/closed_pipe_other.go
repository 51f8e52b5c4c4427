//go:build !unix

package cli

import "os"

// hasReader cannot tell here, so only the next write finds a closed pipe.
func hasReader(*os.File) bool { return true }
