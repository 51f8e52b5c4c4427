package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// errReaderLeft ends a command quietly, as when its output is piped to head.
var errReaderLeft = errors.New("standard output was closed")

func writeOutput(out io.Writer, data []byte) error {
	_, err := out.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return errReaderLeft
	}
	return err
}

// report writes a command's result: value under --json, or else what describe puts on the page.
func (r *run) report(value any, describe func(*page)) error {
	r.status.hideBar()
	var p page
	if r.json {
		encoder := json.NewEncoder(&p.text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		return writeOutput(r.out, append(appendPrintable(nil, bytes.TrimSpace(p.text.Bytes())), '\n'))
	}
	describe(&p)
	return writeOutput(r.out, p.text.Bytes())
}

// page is text for people.
type page struct{ text bytes.Buffer }

func (p *page) line(format string, args ...any) {
	p.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) gap() { p.text.WriteByte('\n') }

type row []any

// table aligns rows under a header, whose names are separated by commas. An empty header is left out.
func (p *page) table(header string, rows []row) {
	var aligned bytes.Buffer
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	if header != "" {
		fmt.Fprintln(w, strings.ReplaceAll(header, ",", "\t"))
	}
	for _, cells := range rows {
		fmt.Fprintln(w, strings.Join(each(cells, func(cell any) string { return printable(fmt.Sprint(cell)) }), "\t"))
	}
	_ = w.Flush() // It writes to memory.
	for line := range strings.Lines(aligned.String()) {
		p.text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

func counted[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

func orDash[T any](optional *T) any {
	if optional == nil {
		return "-"
	}
	return *optional
}

func numbers(list []int) string {
	if len(list) == 0 {
		return "-"
	}
	return strings.Join(each(list, strconv.Itoa), ",")
}

// depthBar draws value against most, to an eighth of a character. Only zero draws nothing.
func depthBar(value, most int64) string {
	const width = 20
	if value <= 0 {
		return ""
	}
	eighths := max(int(8*width*float64(value)/float64(max(most, value))), 1)
	return strings.Repeat("█", eighths/8) + [...]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
