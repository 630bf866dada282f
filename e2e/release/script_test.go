package release

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const install = `sh channel/install.sh --url "$URL" --key key.gpg --config conf --bin "bin/any name" `

func TestTheInstallScriptFollowsAChannel(t *testing.T) {
	s := withChannel(t, "sha256sum")
	const binary = `"bin/any name"`
	s.run("mkdir bin")

	for file, step := range nomadsDirs {
		s.useDataOf("conf", file)
		s.refuses(install, step)
		must.Eq(t, "", s.run("ls -A bin"))
	}
	s.useDataOf("conf", "server/raft/raft.db")
	s.run("touch data/server/drover-format data/server/serf")
	s.run(install)
	s.mustBe(binary, "0.1.0")
	a, alloc := runsAJob(t, s.path("bin/any name"))
	pid := a.PID(alloc)

	for damage, cause := range map[string]string{
		"echo more | tee -a channel/releases/0.2.0/*.zip":              "checksum differs",
		"truncate -s 100000 channel/releases/0.2.0/*.zip":              "checksum differs",
		"cd channel/releases/0.2.0; cp ../0.1.0/SHA256SUMS* .":         "checksum differs",
		"rm channel/releases/0.2.0/*.zip":                              "cannot download",
		"sed -i s/candidate/stable/ channel/index":                     "no good signature",
		"sed -n '/^drover-index/,/^0.1.0/p' kept/index >channel/index": "no good signature",
		"cp stranger.gpg key.gpg":                                      "no good signature",
	} {
		s.run("cp -a channel kept; " + damage)
		s.refuses(install+"--channel candidate", cause)
		s.mustBe(binary, "0.1.0")
		must.Eq(t, "any name", s.run("ls -A bin"))
		s.run("rm -r channel; mv kept channel; cp channel/key.gpg .")
	}

	const files = "sha256sum channel/releases/*/*"
	published := s.run(files)
	s.refuses(release+"VERSION=0.2.0 CHANNEL=stable publish", "never overwritten")
	s.run(release + "VERSION=0.2.0 promote")
	s.run(install)
	s.run(install) // which must not forget the previous one
	s.mustBe(binary, "0.2.0")
	a.Stop()
	a.Start()
	a.RunJob(harness.Service("next", "exec sleep 600"))
	must.Eq(t, pid, a.PID(alloc))
	must.True(t, harness.Alive(pid))

	s.run(install + "--rollback")
	s.mustBe(binary, "0.1.0")
	s.run(install + "--version 0.2.0")
	s.run(release + "VERSION=0.2.0 withdraw")
	s.refuses(install+"--version 0.2.0", "withdrawn")
	s.run(install + "--channel candidate")
	s.mustBe(binary, "0.1.0")
	must.Eq(t, published, s.run(files))

	s.run(release + "VERSION=0.1.0 release")
	s.run(`cd channel/releases/0.1.0; cmp SHA256SUMS "$OLDPWD/dist/0.1.0/SHA256SUMS"
		gpgv --keyring "$OLDPWD/key.gpg" SHA256SUMS.sig SHA256SUMS; sha256sum -c SHA256SUMS
		grep -q pkg:golang/github.com/hashicorp/raft@ *.cdx.json
		unzip -p *.zip THIRD-PARTY-LICENSES | grep -c '^==== github.com/hashicorp/raft '`)
}

func TestGoInstallGivesAWorkingBinary(t *testing.T) {
	s := newShell(t, "git")
	s.run(`go mod download -C "$SOURCE"; go mod graph -C "$SOURCE" >/dev/null # the module cache then serves as the proxy
		git init -q -b main repository
		git -C "$SOURCE" archive HEAD | tar -x -C repository
		git -C repository add -A
		git -C repository -c user.name=test -c user.email=test@example.com commit -qm all
		export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD/repository.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/drover-sched/drover
		export GIT_ALLOW_PROTOCOL=file GOPRIVATE=github.com/drover-sched GONOSUMDB='*' GOPROXY="file://$(go env GOMODCACHE)/cache/download"
		export GOMODCACHE="$PWD/modules" GOBIN="$PWD/bin"
		go install -modcacherw -trimpath github.com/drover-sched/drover@main`)
	runsAJob(t, s.path("bin/drover"))
}
