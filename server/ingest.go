package server

import (
	"github.com/brocklog/brock/server/api"
	"github.com/labstack/echo/v4"
)

var _ api.Name // TEMPORARY: its owner overwrites this file.
func (s *Server) Ingest(ctx echo.Context, topic api.TopicName, params api.IngestParams) error {
	return echo.ErrNotFound
}
