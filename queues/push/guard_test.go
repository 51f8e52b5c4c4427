package push

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/problem"
)

// paperNetwork stands in for the resolver and the dialler. It opens no socket.
type paperNetwork struct {
	names   map[string]string
	lookups int
	dialled []string
}

var errNoSocket = errors.New("this network has no sockets")

func (n *paperNetwork) guard(t *testing.T, entries string) Guard {
	t.Helper()
	list, err := ParseAllowlist(strings.Fields(entries))
	if err != nil {
		t.Fatal(err)
	}
	return Guard{
		list: list,
		resolve: func(_ context.Context, _, host string) (found []netip.Addr, err error) {
			n.lookups++
			for text := range strings.FieldsSeq(n.names[canonicalHost(host)]) {
				found = append(found, netip.MustParseAddr(text))
			}
			if found == nil {
				return nil, &net.DNSError{Name: host, IsNotFound: true}
			}
			return found, nil
		},
		connect: func(_ context.Context, _, address string) (net.Conn, error) {
			n.dialled = append(n.dialled, address)
			return nil, errNoSocket
		},
	}
}

func setURL(t *testing.T, g Guard, url string) error {
	_, _, err := g.Apply(t.Context(), nil, Patch{URL: &url}, time.Now())
	return err
}

func TestAddressesThatAreNotGlobalNeedANetwork(t *testing.T) {
	for address := range strings.FieldsSeq(`0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.31.255.255
		192.0.0.8 192.168.1.1 198.19.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a00:1
		::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1`) {
		network := &paperNetwork{names: map[string]string{"a.example": address}}
		g := network.guard(t, "public a.example 10.9.0.0/16")
		for _, host := range []string{address, "a.example"} {
			hostPort := net.JoinHostPort(host, "80")
			if _, err := g.dial(t.Context(), "tcp", hostPort); !errors.As(err, new(refusal)) || network.dialled != nil {
				t.Errorf("%s at %s: %v, after dialling %v", host, address, err, network.dialled)
			}
			err := setURL(t, g, "http://"+strings.Replace(hostPort, "%", "%25", 1))
			if !problem.Is(err, problem.InvalidRequest) || !strings.Contains(err.Error(), "--push-allow") {
				t.Errorf("a URL of %s at %s: %v", host, address, err)
			}
		}
	}
}

func TestWhatEachEntryAllows(t *testing.T) {
	names := map[string]string{
		"a.example": "20.0.0.1", "x.y.a.example": "20.0.0.2", "nota.example": "20.0.0.3", "a.example.org": "20.0.0.4",
		"inside": "::ffff:10.0.0.1", "both.example": "10.0.0.1 2600::1", "translated.example": "64:ff9b::1400:1",
	}
	for _, c := range []struct{ entries, host, dials string }{
		{"", "a.example", ""},
		{"", "20.0.0.1", ""},
		{"a.example", "A.Example.", "20.0.0.1:443"},
		{"a.example", "x.y.a.example", ""},
		{"a.example", "20.0.0.1", ""},
		{"*.a.example", "x.y.a.example", "20.0.0.2:443"},
		{"*.a.example", "a.example", ""},
		{"*.a.example", "nota.example", ""},
		{"*.a.example a.example", "a.example.org", ""},
		{"inside", "inside", ""},
		{"10.0.0.0/8", "inside", "10.0.0.1:443"},
		{"10.0.0.1", "10.0.0.1", "10.0.0.1:443"},
		{"10.0.0.1", "10.0.0.2", ""},
		{"10.0.0.0/8", "a.example", ""},
		{"10.0.0.0/8", "unknown.example", ""},
		{"public", "both.example", "[2600::1]:443"},
		{"public 10.0.0.0/8", "both.example", "10.0.0.1:443 [2600::1]:443"},
		{"public", "translated.example", "[64:ff9b::1400:1]:443"},
	} {
		network := &paperNetwork{names: names}
		g := network.guard(t, c.entries)
		_, _ = g.dial(t.Context(), "tcp", c.host+":443")
		if !slices.Equal(network.dialled, strings.Fields(c.dials)) {
			t.Errorf("%q dialled %v for %s, want %q", c.entries, network.dialled, c.host, c.dials)
		}
		if err := setURL(t, g, "https://"+c.host+"/in"); (err == nil) != (c.dials != "") {
			t.Errorf("%q with a URL of %s: %v", c.entries, c.host, err)
		}
		if c.entries == "" && network.lookups > 0 {
			t.Errorf("with nothing allowed, %s was looked up", c.host)
		}
	}
}

func TestANameIsCheckedAgainAtEachDial(t *testing.T) {
	network := &paperNetwork{names: map[string]string{}}
	g := network.guard(t, "a.example")
	if err := setURL(t, g, "https://a.example"); err != nil {
		t.Errorf("a listed name that does not resolve yet: %v", err)
	}
	for _, address := range []string{"20.0.0.1", "10.0.0.1", "20.0.0.2"} {
		network.names["a.example"] = address
		_, _ = g.dial(t.Context(), "tcp", "a.example:443")
	}
	if want := []string{"20.0.0.1:443", "20.0.0.2:443"}; !slices.Equal(network.dialled, want) {
		t.Errorf("dialled %v, want %v", network.dialled, want)
	}
}

func TestMalformedEntriesAndURLs(t *testing.T) {
	for _, entry := range []string{"0.0.0.0/0", "::/0", "1.2.3.4/0", "::ffff:0:0/96", "*", "*.", "a.*.b", "https://a.example", "a.example:80", "127.1", ""} {
		if _, err := ParseAllowlist([]string{entry}); err == nil {
			t.Errorf("the entry %q passed", entry)
		}
	}
	network := &paperNetwork{}
	g := network.guard(t, "public")
	for _, url := range []string{
		"", "a.example/SECRET", "file:///SECRET", "http:///SECRET", "http://u:SECRET@a.example", "http://a.example:0/SECRET", "http://a.example:99999",
		"http://a.example/?SECRET b", "http://a.example/SECRET\r\n", "http://2130706433", "http://127.1", "http://0x7f.0x1", "http://0177.0.0.1", "http://①②⑦.0.0.1",
	} {
		if err := setURL(t, g, url); !problem.Is(err, problem.InvalidRequest) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v", url, err)
		}
	}
	if network.lookups > 0 {
		t.Error("a malformed URL was looked up")
	}
}
