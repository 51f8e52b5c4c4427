package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// CreateToken makes a token, and answers with the only copy of its secret.
func (s *Server) CreateToken(c echo.Context) error {
	rq := requestOf(c)
	var body api.TokenRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	grants := converted(body.Grants, func(g api.Grant) meta.Grant { return meta.Grant{Action: g.Action, Resource: g.Resource} })
	token, secret, err := rq.call.Tokens().Create(body.Name, grants)
	if err != nil {
		return err
	}
	answer := tokenAnswer(token)
	answer.Token = &secret
	rq.Response().Header()["Cache-Control"] = noStore
	return rq.sendJSON(http.StatusCreated, answer)
}

// ListTokens lists the tokens, without their secrets or hashes.
func (s *Server) ListTokens(c echo.Context) error {
	rq := requestOf(c)
	tokens, err := rq.call.Tokens().List()
	if err != nil {
		return err
	}
	// The list can be larger than the whole budget, but only a chunk of it is ever held.
	if err := rq.call.AnswerMemory.Grow(min(int64(len(tokens))*listItemBytes, chunkBytes)); err != nil {
		return err
	}
	return sendList(rq, "tokens", tokens, tokenAnswer)
}

// DeleteToken revokes a token.
func (s *Server) DeleteToken(c echo.Context, name api.Name) error {
	if err := requestOf(c).call.Tokens().Revoke(name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func tokenAnswer(t *meta.Token) api.Token {
	return api.Token{
		Name:      t.Name,
		Grants:    converted(t.Grants, func(g meta.Grant) api.Grant { return api.Grant{Action: g.Action, Resource: g.Resource} }),
		CreatedAt: new(timeparse.FormatTime(t.CreatedAtMs)),
	}
}
