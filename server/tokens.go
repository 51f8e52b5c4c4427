package server

import (
	"github.com/brocklog/brock/server/api"
	"github.com/labstack/echo/v4"
)

var _ api.Name                                                      // TEMPORARY: its owner overwrites this file.
func (s *Server) ListTokens(ctx echo.Context) error                 { return echo.ErrNotFound }
func (s *Server) CreateToken(ctx echo.Context) error                { return echo.ErrNotFound }
func (s *Server) DeleteToken(ctx echo.Context, name api.Name) error { return echo.ErrNotFound }
