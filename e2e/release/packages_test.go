package release

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// ownRPM keeps its database in the test's directory. Debian's is in the user's home, which no overlay covers.
const ownRPM = `rpm --dbpath "$PWD/rpmdb" `

func TestPackagesTakeNomadsPlace(t *testing.T) {
	testhost.Root(t)
	// The namespaces reach no module proxy.
	newShell(t).run(`go mod download -C "$SOURCE/scripts/release"`)
	testhost.Isolated(t, func(t *testing.T) {
		s := withChannel(t, "apt-get", "dpkg-deb", "rpm")
		s.run(`mkdir layers; mount -t tmpfs tmpfs layers
			for dir in etc usr var; do
				mkdir layers/$dir layers/$dir.work
				mount -t overlay overlay -o lowerdir=/$dir,upperdir=$PWD/layers/$dir,workdir=$PWD/layers/$dir.work /$dir
			done
			rm -rf /etc/nomad.d /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*`)
		t.Cleanup(func() { s.run("umount -l /var /usr /etc layers") })
		follow := func(suite string) {
			s.run(`cp key.gpg /usr/share/keyrings/drover.gpg
				echo "deb [signed-by=/usr/share/keyrings/drover.gpg] $URL ` + suite + ` main" >/etc/apt/sources.list
				apt-get update --error-on=any`)
		}
		const deb, rpm = "channel/releases/0.1.0/drover_0.1.0_$ARCH.deb", "channel/releases/0.1.0/drover_0.1.0_$ARCH.rpm"

		s.run(`mkdir -p old/DEBIAN old/usr/bin; echo theirs >old/usr/bin/nomad
			printf 'Package: nomad\nVersion: 1.11.3\nArchitecture: all\nMaintainer: none\nDescription: a stand-in\n' >old/DEBIAN/control
			dpkg-deb --build old; dpkg -i old.deb`)
		for file, step := range nomadsDirs {
			s.useDataOf("/etc/nomad.d", file)
			s.refuses("dpkg -i "+deb, step)
			s.refuses(ownRPM+"-i --nodeps "+rpm, step)
			must.Eq(t, "theirs", s.run("cat /usr/bin/nomad"))
		}

		s.run("rm -r data")
		follow("stable")
		s.run("apt-get install -y drover")
		s.mustBe("/usr/bin/nomad", "0.1.0")
		s.refuses("dpkg-query --status nomad", "not installed")
		must.Eq(t, "mine.hcl", s.run("ls /etc/nomad.d"))
		s.run("grep -x KillMode=process /usr/lib/systemd/system/nomad.service")

		a, alloc := runsAJob(t, "/usr/bin/nomad")
		pid := a.PID(alloc)
		follow("candidate")
		s.run("apt-get install -y drover")
		s.mustBe("/usr/bin/nomad", "0.2.0")
		a.Stop()
		a.Start()
		a.RunJob(harness.Service("next", "exec sleep 600"))
		must.Eq(t, pid, a.PID(alloc))
		must.True(t, harness.Alive(pid))
		a.Stop()

		s.run("apt-get purge -y drover; rm /etc/nomad.d/mine.hcl; " + ownRPM + "-i --nodeps " + rpm)
		s.mustBe("/usr/bin/nomad", "0.1.0")
		s.run("/usr/bin/nomad config validate /etc/nomad.d/nomad.hcl")
		for _, relation := range []string{"provides", "conflicts", "obsoletes"} {
			s.run(ownRPM + "-q --" + relation + " drover | grep -x nomad")
		}
	})
}
