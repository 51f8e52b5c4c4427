// Package disk is what the engine asks of the operating system: free space and the ballast, free
// descriptors, the directory's lock, and replacing or freeing a file. It knows no file's format.
package disk
