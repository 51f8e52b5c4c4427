package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/internal/problem"
)

// guard refuses what a web page could make a visitor's browser send, and the
// requests of surplus connections. Probes always pass.
func (s *Server) guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		rq, r := requestOf(c), c.Request()
		surplus := s.connections.Load() > int64(s.cfg.MaxConnections)
		if surplus {
			c.Response().Header().Set("Connection", "close")
		}
		switch {
		case isProbe(c.Path()):
		case surplus:
			return problem.New(problem.Overloaded,
				"this node has its limit of %d connections open; try again shortly, or raise --max-connections, which the limit on open files must allow", s.cfg.MaxConnections)
		case c.Path() == hookEventsRoute:
			// No page can sign, so a tunnel may bring webhooks under a name that opens nothing else.
		case !s.broker.RequiresToken() && !s.knowsHost(r.Host):
			return problem.New(problem.Forbidden,
				"the Host %.300q is not one of this server's names; start it with --allow-host for that name, or set BROCK_ADMIN_TOKEN", r.Host)
		case rq.onlyReads():
			if strings.HasPrefix(c.Path(), "/v1/") {
				header := c.Response().Header()
				header["Cache-Control"], header["X-Content-Type-Options"] = noStore, noSniff
			}
		case !s.allowsOrigin(rq):
			return problem.New(problem.Forbidden,
				"a web page of another origin (%.300q) may not write here; start the server with --cors-origin to allow it", rq.header("Origin"))
		}
		return next(c)
	}
}

// knowsHost guards against DNS rebinding, in which a page's own name comes to
// resolve to this server. An IP address and localhost cannot be rebound.
func (s *Server) knowsHost(hostPort string) bool {
	host := hostname(hostPort)
	if host == "localhost" || host == "" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	return slices.ContainsFunc(s.cfg.AllowHosts, func(allowed string) bool { return allowed == "*" || hostname(allowed) == host })
}

func hostname(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

var crossOrigin = http.NewCrossOriginProtection()

// allowsOrigin reports whether a request is safe, not from a browser, from the
// server's own pages, or from an origin that the operator named.
func (s *Server) allowsOrigin(rq *request) bool {
	origin := rq.header("Origin")
	if origin == "" && rq.header("Sec-Fetch-Site") == "" {
		return true
	}
	return crossOrigin.Check(rq.Request()) == nil || (origin != "" && s.trustsOrigin(origin))
}

func (s *Server) trustsOrigin(origin string) bool {
	return slices.ContainsFunc(s.cfg.CORSOrigins, func(trusted string) bool {
		return trusted == "*" || strings.EqualFold(strings.TrimSuffix(trusted, "/"), origin)
	})
}
