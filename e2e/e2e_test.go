// Package e2e tests the built binary as its users see it.
package e2e

import (
	"testing"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
