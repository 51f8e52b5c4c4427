package broker

// Page asks for part of a list that is sorted by name.
type Page struct {
	// After is the last name of the page before, or "" for the first page.
	After string
	Limit int
}

// pageOf returns a page of the visible items, and whether more of them follow.
func pageOf[T any](sorted []T, page Page, nameOf func(T) string, visible func(name string) bool) (items []T, more bool) {
	for _, item := range sorted {
		name := nameOf(item)
		if name <= page.After || !visible(name) {
			continue
		}
		if len(items) == page.Limit {
			return items, true
		}
		items = append(items, item)
	}
	return items, false
}
