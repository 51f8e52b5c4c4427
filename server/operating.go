package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/server/api"
)

var healthy = marshal(api.Health{Status: "ok"})

// GetHealth answers as long as the process does.
func (s *Server) GetHealth(c echo.Context) error {
	return requestOf(c).send(http.StatusOK, typeJSON, healthy)
}

// GetReadiness tells a load balancer whether to send requests here.
func (s *Server) GetReadiness(c echo.Context) error {
	if err := s.broker.Ready(c.Request().Context()); err != nil {
		return err
	}
	return s.GetHealth(c)
}

// GetSpec serves openapi.yaml.
func (s *Server) GetSpec(c echo.Context) error {
	return requestOf(c).send(http.StatusOK, []string{"application/yaml"}, brock.Spec)
}

// GetConsole serves the web console.
func (s *Server) GetConsole(c echo.Context) error { return s.page(c) }

// GetDocs serves the reference page.
func (s *Server) GetDocs(c echo.Context) error { return s.page(c) }

func (s *Server) page(c echo.Context) error {
	s.pages[c.Path()].ServeHTTP(c.Response(), c.Request())
	return nil
}

// GetCluster lists the nodes as this one sees them.
func (s *Server) GetCluster(c echo.Context) error {
	rq := requestOf(c)
	state, err := rq.call.Cluster().Describe()
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, api.Cluster{
		ID:             state.ID,
		Version:        s.cfg.Version,
		ClusterVersion: new(int(state.Version)),
		Self:           int(state.Self),
		Nodes:          converted(state.Nodes, nodeAnswer),
	})
}

func nodeAnswer(n broker.NodeState) api.Node {
	answer := api.Node{ID: int(n.ID), URL: n.URL, State: n.State}
	if n.Release != "" {
		answer.Version = &n.Release
	}
	return answer
}

// RemoveNode starts to move a node's replicas away.
func (s *Server) RemoveNode(c echo.Context, id int) error {
	if err := requestOf(c).call.Cluster().RemoveNode(id); err != nil {
		return err
	}
	return c.NoContent(http.StatusAccepted)
}
