package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
)

// checkOrigins refuses a value that no browser would ever send as its Origin.
func checkOrigins(origins []string) error {
	for _, origin := range origins {
		if origin == "*" {
			continue
		}
		u, err := url.Parse(origin)
		if err != nil || u.Host == "" || strings.Contains(origin, "*") || !strings.EqualFold(u.Scheme+"://"+u.Host, strings.TrimSuffix(origin, "/")) {
			return fmt.Errorf("--cors-origin %q is not an origin; give a scheme and a host, such as https://app.example.com, or * for any", origin)
		}
	}
	return nil
}

// cors lets the pages of listed origins read answers. It sets its headers before
// anything can refuse the request, so that a page can read an error too.
// Tokens are not cookies, so credentials are never allowed.
func (s *Server) cors(e *echo.Echo) {
	if len(s.cfg.CORSOrigins) == 0 {
		return
	}
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			asked, header := c.Request().Header, c.Response().Header()
			header.Add("Vary", "Origin")
			origin := asked.Get("Origin")
			if origin == "" || !s.trustsOrigin(origin) {
				return next(c)
			}
			header.Set("Access-Control-Allow-Origin", origin)
			if c.Request().Method != http.MethodOptions || asked.Get("Access-Control-Request-Method") == "" {
				header.Set("Access-Control-Expose-Headers",
					"Brock-Caught-Up, Brock-Cursor, Brock-Next-Offset, Brock-Scanned, Brock-Until-Offset, Content-Disposition, Retry-After, WWW-Authenticate")
				return next(c)
			}
			header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE")
			// Any header may matter, since ingest copies those that the sender names.
			header.Set("Access-Control-Allow-Headers", asked.Get("Access-Control-Request-Headers"))
			header.Set("Access-Control-Max-Age", "7200")
			return c.NoContent(http.StatusNoContent)
		}
	})
}
