package cluster

import (
	"context"
	"slices"

	"github.com/brocklog/brock/internal/problem"
)

// Token is a stored access token. What its grants allow is the server's business.
type Token struct {
	Name        string  `json:"name"`
	Hash        string  `json:"hash"`
	Grants      []Grant `json:"grants"`
	CreatedAtMs int64   `json:"created_at_ms"`
}

// Grant allows an action on the names that match Resource.
type Grant struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
}

// Tokens returns every token, sorted by name. The caller must not change the slice.
func (m *Metadata) Tokens() []*Token { return m.TokenList }

// TokenByHash returns a token unless it has been revoked.
func (m *Metadata) TokenByHash(hash string) (*Token, bool) {
	t, ok := m.byHash[hash]
	return t, ok
}

func (m *Metadata) token(name string) *Token {
	if i := slices.IndexFunc(m.TokenList, func(t *Token) bool { return t.Name == name }); i >= 0 {
		return m.TokenList[i]
	}
	return nil
}

// CreateToken stores a token under a name that is free.
func (n *Node) CreateToken(ctx context.Context, token Token) error {
	_, err := n.update(ctx, func(m *Metadata, _ bool) (*change, error) {
		switch old := m.token(token.Name); {
		case old == nil:
			return &change{Token: &token}, nil
		case old.Hash == token.Hash:
			return nil, nil
		}
		return nil, problem.New(problem.TokenExists, "there is already a token named %s; revoke it first, or choose another name", token.Name)
	})
	return err
}

// DeleteToken revokes a token.
func (n *Node) DeleteToken(ctx context.Context, name string) error {
	var hash string
	_, err := n.update(ctx, func(m *Metadata, doubt bool) (*change, error) {
		if doubt && m.byHash[hash] == nil {
			return nil, nil
		}
		t := m.token(name)
		if t == nil {
			return nil, problem.New(problem.NotFound, "there is no token named %s; GET /v1/tokens lists them", name)
		}
		hash = t.Hash
		return &change{DeleteToken: hash}, nil
	})
	return err
}
