package segment

import (
	"fmt"

	"github.com/brocklog/brock/engine/internal/fault"
)

// Badger must never run out of file descriptors: in some places it answers that by ending the
// process, and in others by giving up a store. So whatever may make it open a file first checks
// that enough are free. Reads ask for the most and so are refused first; work that is half done asks for the least.
const (
	// FilesForWrite is enough for a roll, and for the new logs and tables that a transaction can cause.
	FilesForWrite = 16
	// FilesToFinish is enough to go on with a roll or a seal.
	FilesToFinish = FilesForWrite / 2
	// FilesForRead is what must be free to open a sealed store. Once open, it holds none.
	FilesForRead = FilesForWrite + maxOpening*filesToOpen
	// filesToOpen allows for a damaged store that has to be opened as a whole database.
	filesToOpen = 8
	// maxOpening bounds the sealed stores that are being opened at one time.
	maxOpening = 4
)

// RequireFiles returns ErrUnavailable unless that many descriptors are free.
func (p *Pool) RequireFiles(count int) error {
	if p.cfg.DescriptorsFree(count) {
		return nil
	}
	return fmt.Errorf("%w: too many open files; raise the limit (ulimit -n), or lower --max-connections", fault.ErrUnavailable)
}
