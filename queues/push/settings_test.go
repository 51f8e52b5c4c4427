package push

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

func TestSettingsShowNoSecretButANewOne(t *testing.T) {
	g := new(paperNetwork).guard(t, "public")
	patch := Patch{URL: new("https://a.example/PATH?QUERY"), Headers: map[string]string{"authorization": "VALUE", "x-b": "VALUE"}}
	stored, secret, err := g.Apply(t.Context(), nil, patch, time.Now())
	if err != nil || !strings.HasPrefix(secret, "whsec_") {
		t.Fatal(secret, err)
	}
	again, secretAgain, err := g.Apply(t.Context(), stored, patch, time.Now().Add(time.Hour))
	if err != nil || secretAgain != "" || !bytes.Equal(again, stored) {
		t.Errorf("a repeat changed something: %v", err)
	}
	for withPath, want := range map[bool]string{
		false: "{https://a.example 16 15s [Authorization X-B]}",
		true:  "{https://a.example/PATH?QUERY 16 15s [Authorization X-B]}",
	} {
		if shown, _ := Show(stored, withPath); fmt.Sprint(shown) != want {
			t.Errorf("got %v, want %s", shown, want)
		}
	}
	s, _, _ := parseSettings(stored)
	if printed := fmt.Sprintf("%v %+v %#v", s, s, s); strings.Contains(printed, "VALUE") || strings.Contains(printed, "PATH") || strings.Contains(printed, secret) {
		t.Errorf("the settings print as %s", printed)
	}

	for _, bad := range []Patch{
		{Concurrency: new(0)}, {Concurrency: new(257)}, {Timeout: new(time.Duration(0))}, {Timeout: new(time.Hour)},
		{Headers: map[string]string{"host": "VALUE"}}, {Headers: map[string]string{"WEBHOOK-ID": "VALUE"}},
		{Headers: map[string]string{"Content-Length": "VALUE"}}, {Headers: map[string]string{"A: VALUE": ""}},
		{Headers: map[string]string{"A": "VALUE\r\nB: c"}}, {Headers: map[string]string{"A": "VALUE", "a": "VALUE"}},
		{Headers: map[string]string{"A": strings.Repeat("VALUE", 2000)}},
	} {
		if _, _, err := g.Apply(t.Context(), stored, bad, time.Now()); !problem.Is(err, problem.InvalidRequest) || strings.Contains(err.Error(), "VALUE") {
			t.Errorf("%.100v: %v", bad, err)
		}
	}
}
