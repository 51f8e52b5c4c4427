package brocktest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
)

// Proxy returns a URL that leads to the server, also after a restart. lose is called once the server has
// answered a request. If it returns true, the client gets a broken connection in place of that answer.
func (s *Server) Proxy(lose func(*http.Response) bool) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target, _ := url.Parse(s.URL())
			r.SetURL(target)
		},
		// A connection for each request, so that the proxy never repeats one by itself.
		Transport: &http.Transport{DisableKeepAlives: true},
		ModifyResponse: func(resp *http.Response) error {
			if lose(resp) {
				return errors.New("lost")
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	s.t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL
}

// BrokenNode returns the URL of a node that drops every request.
func BrokenNode(t *testing.T) string {
	node := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(node.Close)
	return node.URL
}
