package server

import (
	"github.com/brocklog/brock/server/api"
	"github.com/labstack/echo/v4"
)

var _ api.Name // TEMPORARY: its owner overwrites this file.
func (s *Server) ListGroups(ctx echo.Context, params api.ListGroupsParams) error {
	return echo.ErrNotFound
}
func (s *Server) DeleteGroup(ctx echo.Context, group api.GroupName) error { return echo.ErrNotFound }
func (s *Server) GetGroup(ctx echo.Context, group api.GroupName) error    { return echo.ErrNotFound }
func (s *Server) ListCommits(ctx echo.Context, group api.GroupName, params api.ListCommitsParams) error {
	return echo.ErrNotFound
}
func (s *Server) Commit(ctx echo.Context, group api.GroupName) error { return echo.ErrNotFound }
func (s *Server) LeaveGroup(ctx echo.Context, group api.GroupName, member api.MemberName, params api.LeaveGroupParams) error {
	return echo.ErrNotFound
}
func (s *Server) Heartbeat(ctx echo.Context, group api.GroupName, member api.MemberName) error {
	return echo.ErrNotFound
}
func (s *Server) Poll(ctx echo.Context, group api.GroupName, member api.MemberName) error {
	return echo.ErrNotFound
}
func (s *Server) ResetGroup(ctx echo.Context, group api.GroupName) error { return echo.ErrNotFound }
