package server

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/internal/problem"
)

// Backup streams an archive of the whole cluster. An error before the first byte is a
// problem answer. After it, fail breaks the connection, so no client takes a part for the whole.
func (s *Server) Backup(c echo.Context) error {
	rq := requestOf(c)
	if c.Request().Method == http.MethodHead {
		setArchiveHeaders(c.Response().Header())
		return c.NoContent(http.StatusOK)
	}
	if !s.backups.enter(rq.ctx()) {
		return problem.New(problem.Overloaded, "this node is already sending %d backups; try again when one has ended", turnsAtOnce)
	}
	defer s.backups.leave()
	ctx, err := rq.wait()
	if err != nil {
		return err
	}
	err = rq.untilRevoked(ctx, func(ctx context.Context) error {
		return s.node.Backup(ctx, archiveWriter{ctx, rq.Response()})
	})
	if err != nil {
		s.log.Warn("backup failed", "by", rq.callerName(), "sent_bytes", rq.Response().Size, "error", err)
		return err
	}
	s.log.Info("backup sent", "by", rq.callerName(), "bytes", rq.Response().Size)
	return nil
}

// archiveWriter makes the answer a download once there is something to send.
type archiveWriter struct {
	ctx    context.Context
	answer *echo.Response
}

func (w archiveWriter) Write(b []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if !w.answer.Committed {
		setArchiveHeaders(w.answer.Header())
	}
	return w.answer.Write(b)
}

func setArchiveHeaders(header http.Header) {
	header["Content-Type"] = typeBytes
	header.Set("Content-Disposition", `attachment; filename="brock-`+time.Now().UTC().Format("20060102T150405Z")+`.backup"`)
	// Otherwise nginx copies the archive to a file of its own.
	header.Set("X-Accel-Buffering", "no")
}
