package ingest

import (
	"fmt"
	"unicode/utf8"
)

// warnings counts each kind of warning and keeps its first case, so that it
// stays small whatever the input.
type warnings struct {
	kinds []warning
	// replacedBytes counts the bytes that invalid_text=replace has replaced, from firstReplacedLine on.
	replacedBytes     int
	firstReplacedLine int
}

type warning struct {
	text      string
	firstLine int
	count     int
}

// add notes a warning. text must come from a bounded set.
func (w *warnings) add(line int, text string) {
	for i := range w.kinds {
		if w.kinds[i].text == text {
			w.kinds[i].count++
			return
		}
	}
	w.kinds = append(w.kinds, warning{text, line, 1})
}

func (w *warnings) addReplaced(line, bytes int) {
	if w.replacedBytes == 0 {
		w.firstReplacedLine = line
	}
	w.replacedBytes += bytes
}

func (w *warnings) sentences() []string {
	all := []string{}
	for _, one := range w.kinds {
		if one.count == 1 {
			all = append(all, fmt.Sprintf("line %d: %s", one.firstLine, one.text))
		} else {
			all = append(all, fmt.Sprintf("line %d and %d more: %s", one.firstLine, one.count-1, one.text))
		}
	}
	switch {
	case w.replacedBytes == 1:
		all = append(all, fmt.Sprintf("line %d: 1 byte that is not text became %U", w.firstReplacedLine, utf8.RuneError))
	case w.replacedBytes > 1:
		all = append(all, fmt.Sprintf("from line %d on: %d bytes that are not text became %U", w.firstReplacedLine, w.replacedBytes, utf8.RuneError))
	}
	return all
}
