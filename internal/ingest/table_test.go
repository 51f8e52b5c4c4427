package ingest

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func TestSavedTablesGiveTheSameRecords(t *testing.T) {
	const clean = "id,name,total\n007,Zoë,\"19,90\"\n2,\"two\nlines\",\n3,\"5\"\" disk\",1e3\n"
	const semicolons = "id;name;total\n007;Zoë;19,90\n2;\"two\nlines\";\n3;5\" disk;1e3\n"
	want := list(
		`[007] {"id":"007","name":"Zoë","total":"19,90"}`,
		`[2] {"id":"2","name":"two\nlines","total":""}`,
		`[3] {"id":"3","name":"5\" disk","total":"1e3"}`,
	)
	var cases []goodCase
	for name, input := range map[string]string{
		"clean":               clean,
		"crlf":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr":                  strings.ReplaceAll(clean, "\n", "\r"),
		"mixed":               strings.Replace(strings.Replace(clean, "\n", "\r", 1), "\n", "\r\n", 2),
		"no last line end":    strings.TrimSuffix(clean, "\n"),
		"bom":                 "\ufeff" + clean,
		"utf-16le":            utf16Of("\ufeff"+clean, binary.LittleEndian),
		"utf-16be":            utf16Of("\ufeff"+clean, binary.BigEndian),
		"utf-16 with no mark": utf16Of(clean, binary.LittleEndian),
		"semicolons":          semicolons,
		"tabs":                strings.ReplaceAll(semicolons, ";", "\t"),
		"pipes":               strings.ReplaceAll(semicolons, ";", "|"),
		"sep line":            "sep=~\r\n" + strings.ReplaceAll(semicolons, ";", "~"),
		"spaces":              strings.ReplaceAll(semicolons, ";", " ; "),
		"blank rows":          "\n,,\n" + strings.Replace(clean, "\n2,", "\n\n , ,\n2,", 1) + ",,\n\n",
		"trailing separators": "id,name,total,\n007,Zoë,\"19,90\",\n2,\"two\nlines\",,\n3,\"5\"\" disk\",1e3,\n",
		"only in the header":  strings.Replace(clean, "total", "total,", 1),
		"an empty column":     ";id;name;total\n;007;Zoë;19,90\n;2;\"two\nlines\";\n;3;5\" disk;1e3\n",
	} {
		cases = append(cases, goodCase{name, input, Options{Format: CSV, KeyField: "ID"}, want, ""})
	}
	for name, title := range map[string]string{
		"title":              "Orders\n",
		"padded title":       "Orders,,\n,,\n",
		"two titles":         "Orders\nExported 2026-03-04\n\n",
		"title with a comma": "Orders, March 2026\n",
		"label and value":    "Exported:,2026-03-04\n",
		"comment":            "# made by export, version 2, today\n",
	} {
		for _, key := range list("id", "") {
			c := goodCase{name + key, title + clean, Options{Format: CSV, KeyField: key}, slices.Clone(want), "skipped as a title"}
			for i := 0; key == "" && i < len(want); i++ {
				_, c.want[i], _ = strings.Cut(want[i], " ")
			}
			cases = append(cases, c)
		}
	}
	checkGood(t, cases)
}

func TestPreamblesAndFooters(t *testing.T) {
	const table = "Day;Who;Sum\n01.05.2026;Kim;-3,10\n02.05.2026;Lee;40,00\n"
	want := list(`{"Day":"01.05.2026","Who":"Kim","Sum":"-3,10"}`, `{"Day":"02.05.2026","Who":"Lee","Sum":"40,00"}`)
	csv, facts := Options{Format: CSV}, "Holder;Kim\nBranch;North\nKind;Savings\nYear;This\nSince;Long\n"
	checkGood(t, []goodCase{
		{"padded", "Export;;\nHolder;Number;\nKim;17;\nBalance;;10,00\n" + table, csv, want, "line 1 and 3 more: skipped as a title"},
		{"a block of facts", facts + table, csv, want, "line 1 and 4 more"},
		{"dozens of facts", strings.Repeat(facts, 14) + table, csv, want, "69 more"},
		{"no format given", "Export\n" + strings.Repeat(facts, 14) + table, Options{}, want, "70 more"},
		{"another separator", strings.ReplaceAll(facts, ";", ",") + table, csv, want, "4 more"},
		{"a wider preamble", "A;Since;Until;Code\nKim;1.1.2026;2.1.2026;7\n\n" + table, csv, want, "1 more"},
		{"an open quote", "\"Export\n" + table, csv, want, "line 1: skipped"},
		{"a title in another charset", "Ums\xe4tze\n" + table, csv, want, "line 1: skipped"},
		{"a rare separator", "Export\n" + strings.ReplaceAll(table, ";", "~"), csv, want, "line 1: skipped"},
		{"no rows", facts + "\nDay;Who;Sum\n", csv, nil, "4 more"},
		{"a footer", table + "Total;;36,90\n\nEnd of export\nMade, as ever, by us\n", csv, want, "line 4 and 2 more: skipped as a footer"},
		{"a fence", "```csv\n" + table + "```\n", csv, want, "line 5: skipped as a footer"},
		{"a footer, with the header stated", table + "\nRows: 2\n", Options{Format: CSV, SkipRows: new(0), Delimiter: ";"}, want, "footer"},
		{"a subtotal is no footer", strings.Replace(table, "\n02", "\nTotal;;1\n02", 1), csv,
			list(want[0], `{"Day":"Total","Who":"","Sum":"1"}`, want[1]), "line 3: stored, though"},
		{"a word that recurs is no header", "Size,Score\nXL,Absent\n12,5.5\nXL,7.0\n", csv,
			list(`{"Size":"XL","Score":"Absent"}`, `{"Size":"12","Score":"5.5"}`, `{"Size":"XL","Score":"7.0"}`), ""},
		{"a sparse last row is no footer", "n,a,b\n1,x,y\nlast,,\n", csv, list(`{"n":"1","a":"x","b":"y"}`, `{"n":"last","a":"","b":""}`), ""},
		{"words where others have numbers", "name,age\nAnn,n/a\nBob,old\nCy,5\n", csv,
			list(`{"name":"Ann","age":"n/a"}`, `{"name":"Bob","age":"old"}`, `{"name":"Cy","age":"5"}`), ""},
	})
	refusals := []badCase{
		{"no header", facts + table[12:], csv, list("line 6", "skip_rows=5&columns=c1,c2,c3")},
		{"two tables", table + "\n" + strings.Replace(table, "Who", "Whom", 1), csv, list("line 1", "line 5")},
		{"two headers", "Holder;Kim\nDay;Sum\n01.05.2026;3,10\n", csv, list("skip_rows=0", "skip_rows=1")},
		{"a cut row under a title", "Export\n" + table + "03.05.2026;Ki", csv, list("line 5 has 2 cells")},
		{"a title above another charset", "Export\n" + table + "03.05.2026;Zo\xeb;1\n", csv, list("line 5", "charset=windows-1252")},
		{"the same with no format", "Export\n" + table + "03.05.2026;Zo\xeb;1\n", Options{}, list("line 5", "charset=windows-1252")},
		{"one column under a title", "Export\n\nid\n1\n2\n", csv, list("skip_rows=2")},
		{"HTML", "<html>\n<table>\n", csv, list("HTML")},
		{"JSON", "{\"a\":1}\n{\"a\":2}\n", csv, list("format=json")},
	}
	checkBad(t, refusals)
	for _, c := range refusals {
		if got := read(t, c.input, c.opts); len(got.records) > 0 {
			t.Errorf("%s: gave %s before the refusal", c.name, got.records)
		}
	}
}

func TestTables(t *testing.T) {
	csv := Options{Format: CSV}
	checkGood(t, []goodCase{
		{"header only", "a,b\n", csv, nil, ""},
		{"nothing", "", csv, nil, ""},
		{"one column", "note\nx\ny;z\nw\n", csv, list(`{"note":"x"}`, `{"note":"y;z"}`, `{"note":"w"}`), ""},
		{"one column of a TSV", "name\nDoe, Jane\nRoe, Jo\n", Options{Format: TSV}, list(`{"name":"Doe, Jane"}`, `{"name":"Roe, Jo"}`), ""},
		{"commas in a TSV", "a\tb,c\n1\t2,3\n", csv, list(`{"a":"1","b,c":"2,3"}`), ""},
		{"unquoted TSV", "a\tb\n\"Hi\" she said\t\"\"\n", csv, list(`{"a":"\"Hi\" she said","b":""}`), ""},
		{"spaces in quotes stay", "a,b\n\" x \", y \n", csv, list(`{"a":" x ","b":"y"}`), ""},
		{"years name columns", "land,2025\nDE,1\n", csv, list(`{"land":"DE","2025":"1"}`), ""},
		{"numbers do if asked", "q,1\nx,2\n", Options{Format: CSV, SkipRows: new(0)}, list(`{"q":"x","1":"2"}`), ""},
		{"a column named #", "#,b\nx,y\nz,w\n", csv, list(`{"#":"x","b":"y"}`, `{"#":"z","b":"w"}`), ""},
		{"no header", "1;2\n", Options{Format: CSV, Columns: "a, b"}, list(`{"a":"1","b":"2"}`), ""},
		{"new names", "a,a\n1,2\n", Options{Format: CSV, Columns: "a,b", SkipRows: new(1)}, list(`{"a":"1","b":"2"}`), ""},
		{"unnamed column", ",a\n0,x\n", csv, list(`{"column_1":"0","a":"x"}`), "line 2: a cell under no column name"},
		{"joined files", "a,b\n1,2\n\ufeffa,b\n3,4\n", csv, list(`{"a":"1","b":"2"}`, `{"a":"3","b":"4"}`), "line 3: skipped"},
		{"groups of columns", "Who,,Sums,\na,b,c,d\n1,2,3,4\n", csv, list(`{"a":"1","b":"2","c":"3","d":"4"}`), "line 1: skipped as a title"},
		{"totals", "a,b,c\nx,y,1\nTotal,,1\n", csv, list(`{"a":"x","b":"y","c":"1"}`, `{"a":"Total","b":"","c":"1"}`), "line 3: stored, though it looks like a row of totals"},
		{"a firm named Total", "a,b\nTotal,1\n", csv, list(`{"a":"Total","b":"1"}`), ""},
		{"units", "a,b\n,[kg]\nx,1\n", csv, list(`{"a":"","b":"[kg]"}`, `{"a":"x","b":"1"}`), "line 2: stored, though it looks like a row of units"},
		{"windows-1252", "a\n\x80\n", Options{Format: CSV, Charset: "windows-1252"}, list(`{"a":"€"}`), ""},
		{"composite key", "a,b\nx:,\\y\n", Options{Format: CSV, KeyField: "a,b"}, list(`[x\::\\y] {"a":"x:","b":"\\y"}`), ""},
		{"a single key is not escaped", "a\nx:y\n", Options{Format: CSV, KeyField: "/a"}, list(`[x:y] {"a":"x:y"}`), ""},
		{"comma in the key's name", "a,b;c;d\n1;2;3\n", Options{Format: CSV, KeyField: "a,b"}, list(`[1] {"a,b":"1","c":"2","d":"3"}`), ""},
		{"exact case wins", "id,ID\nx,y\n", Options{Format: CSV, KeyField: "ID"}, list(`[y] {"id":"x","ID":"y"}`), ""},
		{"empty keys", "a,b\n,1\n,2\n", Options{Format: CSV, KeyField: "a"}, list(`{"a":"","b":"1"}`, `{"a":"","b":"2"}`), `line 2 and 1 more: key_field "a" is empty`},
	})
	checkBad(t, []badCase{
		{"short row", "a,b,c\n1,2,3\n\n4,5\n", csv, list("line 4 has 2 cells", "has 3")},
		{"long row", "a,b\n1,2\n3,19,90\n", csv, list("line 3 has 3 cells", "quotes")},
		{"after a quoted line break", "a,b\r\n1,\"x\r\ny\"\r\n2\r\n", csv, list("line 4 has 1 cell")},
		{"a short header is no title", "a,b\nx,y,z\nu,v,w\nq,r,s\n", csv, list("line 2 has 3 cells")},
		{"decimal commas in one column", "total\n19,90\n20,10\n", csv, list("line 2", "delimiter")},
		{"repeated column", "a,b,a\n1,2,3\n", csv, list("line 1", "1 and 3", "rename")},
		{"no header", "1,Ann\n2,Bob\n", csv, list("line 1", "columns=", "skip_rows=0")},
		{"two delimiters", "a;b,c\nx;y,z\n", csv, list("delimiter")},
		{"open quote", "a,b\n1,\"x\n2,y\n", csv, list("line 2", "never closed")},
		{"backslash quote", "a,b\n1,\"x \\\"y\\\"\"\n", csv, list("line 2", `""`)},
		{"no such column", "a,b\n1,2\n", Options{Format: CSV, KeyField: "c"}, list("line 1", `"c"`, `"a", "b"`)},
		{"two cases", "id,ID\nx,y\n", Options{Format: CSV, KeyField: "Id"}, list("exactly")},
		{"not UTF-8", "a,b\n1,2\n3,\xe9\n", csv, list("line 3", "charset")},
	})
}
