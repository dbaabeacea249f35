// Package faults holds the tests that crash whole queries at every file operation, and damage every byte of their checkpoints.
package faults
