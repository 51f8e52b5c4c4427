// Package segment is one link in the engine's chain: a store, and the index of what it holds. It
// opens and closes stores within a limit, seals and builds segments, and removes their
// files once nobody reads them. It knows no log's state, and does not write the catalogue.
//
// The caller's duties:
//
//   - Guard each segment's Listing, extents and Tables with one lock of its own. Once a segment is sealed, only its Listing changes.
//   - Retain a segment, under that lock, to use it after letting the lock go.
//   - Release the catalogue's reference only once the catalogue on disk no longer lists the segment.
//   - Let one goroutine at a time write or seal a segment.
package segment
