package server

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// Backup streams an archive of the whole cluster. An error before the first byte is a
// problem answer. After it, fail breaks the connection, so no client takes a part for the whole.
func (s *Server) Backup(c echo.Context) error {
	if c.Request().Method == http.MethodHead {
		setArchiveHeaders(c.Response().Header())
		return c.NoContent(http.StatusOK)
	}
	return requestOf(c).call.Cluster().Backup(archiveWriter{c.Response()})
}

// archiveWriter makes the answer a download once there is something to send.
type archiveWriter struct{ answer *echo.Response }

func (w archiveWriter) Write(b []byte) (int, error) {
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
