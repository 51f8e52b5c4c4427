package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestProfilesStayOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "6060"} {
		if _, err := serveProfiles(address); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s: %v", address, err)
		}
	}
	for host, want := range map[string]int{"127.0.0.1:6060": 200, "[::1]:6060": 200, "localhost": 200, "shop.example": 403} {
		answer := httptest.NewRecorder()
		profileHandler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://"+host+"/debug/pprof/heap", nil))
		if answer.Code != want {
			t.Errorf("%s: status %d, want %d", host, answer.Code, want)
		}
	}
}
