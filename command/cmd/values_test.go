package cmd

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestRelative(t *testing.T) {
	now := time.Unix(1e9, 0)
	for offset, want := range map[time.Duration]string{
		0:                              "0s ago",
		-61 * time.Second:              "1m1s ago",
		-(26*time.Hour + time.Minute):  "1d2h ago",
		time.Hour + 5*time.Second:      "1h5s from now",
		time.Minute - time.Millisecond: "1m from now",
	} {
		must.Eq(t, want, Relative(now.Add(offset), now))
	}
	must.Eq(t, "", Relative(time.Time{}, now))
}

func TestBytes(t *testing.T) {
	for n, want := range map[uint64]string{0: "0 B", 1023: "1023 B", 1536: "1.5 KiB", 300 * MiB: "300 MiB", 1<<64 - 1: "16 EiB"} {
		must.Eq(t, want, Bytes(n))
	}
}

func TestHarmless(t *testing.T) {
	must.Eq(t, "é\t\n"+`\r\x1b\u009b\u202e`+"\ufffd", harmless("é\t\r\n\r\x1b\u009b\u202e\x9b"))
}

func TestTableAlignsByCharacter(t *testing.T) {
	table := Table{{"A", "B", "C"}, {"éé", "", Blank}}
	must.Eq(t, "A   B       C\néé  <none>", table.String())
}
