// Package sim holds the seeded simulation, which is all tests. A real server and
// real clients run in one process on a fake clock, with a fake network between
// them and a fake driver below them. See docs/reliability.md.
package sim
