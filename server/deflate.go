package server

import (
	"bytes"
	"net/netip"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// minDeflateBytes is the smallest answer that is compressed. A smaller one would save a packet at most.
const minDeflateBytes = 2 << 10

var encodingGzip = []string{"gzip"}

// wantsGzip reports whether the client accepts gzip, and would gain by it. Most clients accept it unasked, but gzip is
// slower than loopback or a private network. So a client that is near must also rank it above an answer as it is.
func (rq *request) wantsGzip() bool {
	accepted := rq.Request().Header["Accept-Encoding"]
	zipped, _ := weightOf("gzip", accepted)
	if zipped <= 0 {
		return false
	}
	plain, ranked := weightOf("identity", accepted)
	if ranked && plain != zipped {
		return plain < zipped
	}
	return rq.clientIsFar()
}

// weightOf returns the q that Accept-Encoding gives a coding, by its name or else by *.
func weightOf(coding string, accepted []string) (weight float64, given bool) {
	for item := range strings.SplitSeq(strings.ToLower(strings.Join(accepted, ",")), ",") {
		name, parameter, _ := strings.Cut(item, ";")
		switch strings.TrimSpace(name) {
		case coding:
			return parseWeight(parameter), true
		case "*":
			weight = parseWeight(parameter)
			given = true
		}
	}
	return weight, given
}

func parseWeight(parameter string) float64 {
	text, found := strings.CutPrefix(strings.TrimSpace(parameter), "q=")
	if !found {
		return 1
	}
	weight, _ := strconv.ParseFloat(text, 64) // What is no number counts as 0.
	return weight
}

// clientIsFar reports whether the client has a public address. Anyone can forge
// X-Forwarded-For, but gains nothing by it that Accept-Encoding would not give.
func (rq *request) clientIsFar() bool {
	first, _, _ := strings.Cut(rq.header("X-Forwarded-For"), ",")
	address, err := netip.ParseAddr(strings.TrimSpace(first))
	if err != nil {
		peer, _ := netip.ParseAddrPort(rq.Request().RemoteAddr) // The zero address is not public.
		address = peer.Addr()
	}
	address = address.Unmap()
	return address.IsGlobalUnicast() && !address.IsPrivate()
}

// deflater compresses one answer, piece by piece. It keeps no history between pieces,
// so a client that reads slowly holds only the piece that it is being sent.
type deflater struct {
	rq     *request
	writer *gzip.Writer
	piece  bytes.Buffer
}

// beginDeflating sets rq.deflater and the answer's headers, if an answer that begins with so many bytes is to be compressed.
func (rq *request) beginDeflating(bytes int) {
	if bytes < minDeflateBytes || !rq.wantsGzip() {
		return
	}
	d := &deflater{rq: rq}
	d.writer, _ = gzip.NewWriterLevel(&d.piece, gzip.StatelessCompression) // It fails only for an unknown level.
	rq.deflater = d
	header := rq.Response().Header()
	header["Content-Encoding"] = encodingGzip
	header.Add("Vary", "Accept-Encoding")
}

// encode returns the next piece as it is to be sent, which is valid until the next call. A nil deflater changes nothing.
func (d *deflater) encode(plain []byte, last bool) []byte {
	if d == nil {
		return plain
	}
	countedBytes := d.piece.Cap()
	d.piece.Reset()
	_, _ = d.writer.Write(plain) // A bytes.Buffer takes everything.
	if last {
		_ = d.writer.Close()
	}
	d.rq.countAnswer(d.piece.Cap() - countedBytes)
	return d.piece.Bytes()
}
