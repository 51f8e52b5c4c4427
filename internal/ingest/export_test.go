package ingest

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

var exportSeeds = flag.Int("exports", 1000, "how many random exports to read")

// export is a random table as a bank or a shipper might write it, and the records that it holds.
type export struct {
	*rand.Rand
	delimiter    string
	decimalComma bool
	quoteAll     bool
	padTo        int

	hasSecondTable bool
	columns        []exportColumn
	lines          []string
	want           []string
}

type exportColumn struct {
	name    string
	isValue bool
	cell    func() string
}

func (e *export) pick(choices ...string) string { return choices[e.IntN(len(choices))] }
func (e *export) oneIn(n int) bool              { return e.IntN(n) == 0 }

func (e *export) amount() string {
	text := fmt.Sprintf("%s%d.%02d", e.pick("", "-"), e.IntN(3000), e.IntN(100))
	if e.decimalComma {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}

func (e *export) date() string  { return fmt.Sprintf("%02d.%02d.2026", 1+e.IntN(28), 1+e.IntN(12)) }
func (e *export) count() string { return strconv.Itoa(e.IntN(500)) }
func (e *export) name() string {
	return e.pick("Müller", "Café Nord", "Doe, Jane", "Acme Ltd", "Zoë", `The "Inn"`, "Kim; Lee")
}

func (e *export) chooseColumns() {
	all := []exportColumn{
		{"Booked", true, e.date}, {"Amount", true, e.amount}, {"Weight, kg", true, e.amount}, {"Pieces", true, e.count},
		{"Parcel", true, func() string { return fmt.Sprintf("1Z%09d", e.IntN(1e9)) }},
		{"Payee", false, e.name}, {"Empfänger", false, e.name},
		{"Status", false, func() string { return e.pick("sent", "held", "returned") }},
		{"Note", false, func() string { return e.pick("", "", "rent", "two\nlines", "left at door 12") }},
	}
	e.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	e.columns = all[:2+e.IntN(7)]
	// Nothing tells two columns of words from the facts above them.
	if len(e.columns) == 2 && !e.columns[0].isValue && !e.columns[1].isValue {
		e.chooseColumns()
	}
}

func (e *export) addRow(cells ...string) {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if e.quoteAll || strings.ContainsAny(cell, e.delimiter+"\"\n") {
			cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	e.lines = append(e.lines, strings.Join(cells, e.delimiter)+strings.Repeat(e.delimiter, max(0, e.padTo-len(cells))))
}

func (e *export) addPreambleLine() {
	label := e.pick("Account", "Holder", "Période", "Opening balance", "Created", "Customer no.", "Branch") + e.pick("", "", ":")
	value := e.pick("Current", "XX00 1234 5678", e.name(), e.date(), e.amount(), e.count())
	switch e.IntN(12) {
	case 0:
		e.addRow("")
	case 1:
		e.addRow(e.pick("Statement", "Umsätze März", "Shipments of week 9", "# exported by hand"))
	case 2:
		e.lines = append(e.lines, e.pick("Example Bank, Main Street 1, Sometown", `"Express" parcels only`, "Dates are local; sums are gross"))
	case 3:
		e.lines = append(e.lines, label+e.pick(",", ";", "\t", "|", " ")+e.pick("Current", e.date()))
	case 4:
		e.addRow(label, "", e.amount(), "EUR")
	default:
		e.addRow(label, value)
	}
}

func (e *export) addTable() {
	var names []string
	for _, c := range e.columns {
		names = append(names, c.name)
	}
	e.addRow(names...)
	for range 1 + e.IntN([]int{3, 40}[e.IntN(2)]) {
		var cells, members []string
		for _, c := range e.columns {
			cell := c.cell()
			name, _ := json.Marshal(c.name)
			value, _ := json.Marshal(cell)
			cells = append(cells, cell)
			members = append(members, string(name)+":"+string(value))
		}
		e.addRow(cells...)
		e.want = append(e.want, "{"+strings.Join(members, ",")+"}")
	}
}

func (e *export) addFooter() {
	// With no gap, only a column of values shows that a padded line is not data.
	if !e.columns[0].isValue || e.oneIn(2) {
		e.addRow("")
	}
	for range 1 + e.IntN(3) {
		switch e.IntN(3) {
		case 0:
			e.addRow(e.pick("Closing balance", "Total", "Rows:"), e.amount())
		case 1:
			e.addRow("End of statement")
		default:
			e.addRow("Errors and omissions are excepted")
		}
	}
}

func newExport(seed uint64) (file string, e *export) {
	e = &export{Rand: rand.New(rand.NewPCG(seed, 0))}
	e.delimiter = e.pick(",", ";", ";", "\t", "|")
	e.decimalComma = e.oneIn(2)
	e.quoteAll = e.oneIn(4)
	e.chooseColumns()
	if e.oneIn(2) {
		e.padTo = len(e.columns)
	}
	for range e.IntN([]int{1, 5, 45}[e.IntN(3)]) {
		e.addPreambleLine()
	}
	e.hasSecondTable = e.oneIn(8)
	if e.hasSecondTable {
		e.addRow("Contract", "From", "Until")
		e.addRow(e.count(), e.date(), e.date())
	}
	if e.oneIn(2) {
		e.addRow("")
	}
	e.addTable()
	if e.oneIn(3) {
		e.addFooter()
	}
	file = strings.ReplaceAll(strings.Join(e.lines, "\n")+"\n", "\n", e.pick("\n", "\r\n", "\r"))
	switch e.IntN(5) {
	case 0:
		file = "\ufeff" + file
	case 1:
		file = utf16Of("\ufeff"+file, binary.LittleEndian)
	case 2:
		file, _ = charmap.Windows1252.NewEncoder().String(file)
	}
	return file, e
}

// isOrdinary reports whether the table stands out from its preamble, by its width and its values.
func (e *export) isOrdinary() bool {
	return !e.hasSecondTable && len(e.columns) > 2 && slices.ContainsFunc(e.columns, func(c exportColumn) bool { return c.isValue })
}

var advicePattern = regexp.MustCompile(`\b(charset|delimiter|skip_rows)=([\w-]+)(&columns)?`)

// followAdvice returns the options that a refusal offers.
func followAdvice(refusal error, o Options) (offers []Options) {
	for _, m := range advicePattern.FindAllStringSubmatch(refusal.Error(), -1) {
		offer := o
		switch {
		case m[3] != "":
			continue // It is for a table with no header.
		case m[1] == "charset":
			offer.Charset = m[2]
		case m[1] == "delimiter":
			offer.Delimiter = m[2]
		default:
			rows, _ := strconv.Atoi(m[2])
			offer.SkipRows = &rows
		}
		offers = append(offers, offer)
	}
	return offers
}

// Each export gives the clean table's records, or a refusal before any record. No ordinary one is refused,
// and a refusal's advice leads to those records.
func TestRandomExports(t *testing.T) {
	refused := 0
	for seed := range uint64(*exportSeeds) {
		file, e := newExport(seed)
		o := Options{Format: CSV}
		got := readFrom(strings.NewReader(file), o)
		if got.err != nil && len(got.records) == 0 && strings.Contains(got.err.Error(), "charset=") {
			o = followAdvice(got.err, o)[0]
			got = readFrom(strings.NewReader(file), o)
		}
		switch {
		case got.err == nil && slices.Equal(got.records, e.want):
		case got.err == nil || len(got.records) > 0:
			t.Errorf("seed %d: %d records of %d, error %v\n%s\n%s", seed, len(got.records), len(e.want), got.err, got.warnings, strings.Join(e.lines, "\n"))
		default:
			refused++
			if e.isOrdinary() {
				t.Errorf("seed %d: 0 records, since %v\n%s", seed, got.err, strings.Join(e.lines, "\n"))
			}
			works := func(o Options) bool {
				got := readFrom(strings.NewReader(file), o)
				if got.err != nil && strings.Contains(got.err.Error(), "charset=") {
					got = readFrom(strings.NewReader(file), followAdvice(got.err, o)[0])
				}
				return got.err == nil && slices.Equal(got.records, e.want)
			}
			if !slices.ContainsFunc(followAdvice(got.err, o), works) {
				t.Errorf("seed %d: advice: %v\n%s", seed, got.err, strings.Join(e.lines, "\n"))
			}
		}
	}
	t.Logf("of %d exports, %d were refused", *exportSeeds, refused)
}
