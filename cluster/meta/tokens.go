package meta

import "slices"

// Token is a stored access token. What its grants allow is the broker's business.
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

// Token returns the token of that name, or nil.
func (m *Metadata) Token(name string) *Token {
	i := slices.IndexFunc(m.TokenList, func(t *Token) bool { return t.Name == name })
	if i < 0 {
		return nil
	}
	return m.TokenList[i]
}
