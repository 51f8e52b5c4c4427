package server

import (
	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

// EraseKey is refused, since this server cannot erase.
func (s *Server) EraseKey(_ echo.Context, _ api.TopicName, params api.EraseKeyParams) error {
	if _, err := requiredKey(params.Key, params.KeyBase64); err != nil {
		return err
	}
	return problem.Invalid("this server cannot erase a key")
}
