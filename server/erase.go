package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/server/api"
)

// EraseKey erases a key's records from a topic.
func (s *Server) EraseKey(c echo.Context, topic api.TopicName, params api.EraseKeyParams) error {
	key, err := requiredKey(params.Key, params.KeyBase64)
	if err != nil {
		return err
	}
	if err := requestOf(c).call.Topics().Erase(topic, key); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
