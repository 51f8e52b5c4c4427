// Package groups owns consumer groups and transactions. It is not Go API for other programs.
package groups
