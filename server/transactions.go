package server

import (
	"github.com/brocklog/brock/server/api"
	"github.com/labstack/echo/v4"
)

var _ api.Name                                                               // TEMPORARY: its owner overwrites this file.
func (s *Server) Transact(ctx echo.Context, params api.TransactParams) error { return echo.ErrNotFound }
