package meta

import (
	"slices"
	"strings"
	"testing"

	"github.com/brocklog/brock/internal/problem"
)

func TestTokensCannotOutgrowAJoin(t *testing.T) {
	large := &Token{Name: "large", Grants: slices.Repeat([]Grant{{"consume", strings.Repeat("x", 249)}}, 100)}
	m := Empty()
	for m.CheckRoomForToken(large) == nil {
		m.TokenList = append(m.TokenList, large)
	}
	if size := len(m.Encode()); size < maxTokenBytes/2 || size > maxTokenBytes || !problem.Is(m.CheckRoomForToken(large), problem.TooLarge) {
		t.Errorf("%d tokens were taken, in %d bytes", len(m.TokenList), size)
	}
}
