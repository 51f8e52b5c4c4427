package meta

import (
	"slices"

	"github.com/brocklog/brock/internal/problem"
)

// maxTokenBytes bounds all tokens together, since the whole metadata must fit one message to a node that joins.
const maxTokenBytes = 16 << 20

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

// storedBytes is about what the token adds to the metadata.
func (t *Token) storedBytes() int {
	const punctuation = 32
	bytes := len(t.Name) + len(t.Hash) + 2*punctuation
	for _, g := range t.Grants {
		bytes += len(g.Action) + len(g.Resource) + punctuation
	}
	return bytes
}

// CheckRoomForToken refuses one more token if the tokens would then be too large together.
func (m *Metadata) CheckRoomForToken(t *Token) error {
	bytes := t.storedBytes()
	for _, other := range m.TokenList {
		bytes += other.storedBytes()
	}
	if bytes > maxTokenBytes {
		return problem.New(problem.TooLarge, "the tokens and their grants would take more than 16 MiB together; revoke unused ones, or grant by a prefix")
	}
	return nil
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
