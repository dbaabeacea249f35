// Package docs tests the manual's links and Go code. Its commands and pipelines run in test/e2e.
package docs
