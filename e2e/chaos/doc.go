// Package chaos holds the suite that make chaos runs, which is all tests. Three
// real servers and three real clients work through faults, each in a network
// namespace, and are watched from outside. See docs/reliability.md.
package chaos
