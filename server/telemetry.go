package server

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/internal/problem"
)

// At most maxScrapes pages of metrics are made at once. Another waits up to scrapeQueueTimeout.
const (
	maxScrapes         = 8
	scrapeQueueTimeout = 2 * time.Second
)

// GetMetrics answers a Prometheus scrape.
func (s *Server) GetMetrics(c echo.Context) error {
	if s.cfg.Telemetry == nil {
		return problem.New(problem.NotFound, "metrics are off; start the server without OTEL_SDK_DISABLED")
	}
	rq := requestOf(c)
	page, err := s.renderMetrics(rq)
	if err != nil {
		return err
	}
	if err := rq.call.AnswerMemory.Grow(int64(page.body.Cap())); err != nil {
		return err
	}
	maps.Copy(c.Response().Header(), page.header)
	return rq.send(page.status, page.header["Content-Type"], page.body.Bytes())
}

// renderMetrics makes the whole page before any is sent. A collection takes many times
// the memory of its text, so a slow reader must not be able to keep one alive.
func (s *Server) renderMetrics(rq *request) (*renderedPage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeQueueTimeout)
	defer cancel()
	if err := s.scrapes.Acquire(ctx, 1); err != nil {
		return nil, problem.New(problem.Overloaded, "this node is busy with other scrapes; try again shortly")
	}
	defer s.scrapes.Release(1)
	page := &renderedPage{status: http.StatusOK, header: http.Header{}}
	s.cfg.Telemetry.ServeHTTP(page, rq.Request())
	return page, nil
}

// renderedPage is an http.ResponseWriter that keeps the answer.
type renderedPage struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (p *renderedPage) Header() http.Header         { return p.header }
func (p *renderedPage) WriteHeader(status int)      { p.status = status }
func (p *renderedPage) Write(b []byte) (int, error) { return p.body.Write(b) }

var echoParameter = regexp.MustCompile(`:(\w+)`)

// measure counts every request of e by its route, as the spec writes it, and
// traces those of the API. It goes outermost, where errors have become answers.
func (s *Server) measure(e *echo.Echo) {
	if s.cfg.Telemetry == nil {
		return
	}
	templates := sync.OnceValue(func() map[string]string {
		all := map[string]string{}
		for _, route := range e.Routes() {
			all[route.Path] = echoParameter.ReplaceAllString(route.Path, "{$1}")
		}
		return all
	})
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			route := templates()[c.Path()]
			measured, r := s.cfg.Telemetry.Begin(c.Request(), route, strings.HasPrefix(route, "/v1/"))
			c.SetRequest(r)
			defer func() { measured.End(c.Response().Status) }()
			return next(c)
		}
	})
}
