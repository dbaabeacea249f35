// Package compat holds checkpoints of each format version, and tests that today's engine resumes from them.
package compat
