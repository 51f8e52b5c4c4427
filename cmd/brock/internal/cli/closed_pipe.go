package cli

import (
	"context"
	"os"
	"time"
)

const readerCheckInterval = 200 * time.Millisecond

// endWithReader makes r.ctx end once standard output is a pipe that nobody reads. A
// write would show that too, but a command that waits for records may never write again.
func (r *run) endWithReader() (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	r.ctx = ctx
	if file, ok := r.out.(*os.File); ok && isPipe(file) {
		go func() {
			defer cancel()
			for hasReader(file) {
				if sleep(ctx, readerCheckInterval) != nil {
					return
				}
			}
		}()
	}
	return cancel
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}
