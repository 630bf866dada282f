package diagnose

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-sockaddr"
	"github.com/shirou/gopsutil/v4/disk"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/internal/op"
)

// hostData gives what it can: a part that cannot be read holds the error, or is empty.
func (a *Agent) hostData(ctx context.Context) *op.HostData {
	read := func(name string) string {
		text, err := fs.ReadFile(a.Etc, name)
		if err != nil {
			return err.Error()
		}
		return string(text)
	}
	return &op.HostData{
		OS: uname(), Network: addresses(), Disk: disks(ctx),
		Hosts: read("hosts"), ResolvConf: read("resolv.conf"), Environment: withoutSecrets(os.Environ()),
	}
}

func uname() string {
	var u unix.Utsname
	if err := unix.Uname(&u); err != nil {
		return err.Error()
	}
	var words []string
	for _, field := range [][]byte{u.Machine[:], u.Nodename[:], u.Release[:], u.Sysname[:], u.Version[:]} {
		words = append(words, string(bytes.TrimRight(field, "\x00")))
	}
	return strings.Join(words, " ")
}

func addresses() (all []map[string]string) {
	interfaces, _ := sockaddr.GetAllInterfaces()
	for _, found := range interfaces {
		names := slices.Concat(sockaddr.SockAddrAttrs(), sockaddr.IPAttrs(), sockaddr.IPv4Attrs(), sockaddr.IPv6Attrs())
		described := map[string]string{}
		for _, name := range names {
			if value, err := sockaddr.Attr(found.SockAddr, name); err == nil {
				described[string(name)] = value
			}
		}
		all = append(all, described)
	}
	return all
}

func disks(ctx context.Context) map[string]op.DiskUsage {
	all := map[string]op.DiskUsage{}
	partitions, _ := disk.PartitionsWithContext(ctx, false)
	for _, partition := range partitions {
		if usage, err := disk.UsageWithContext(ctx, partition.Mountpoint); err == nil {
			all[partition.Mountpoint] = op.DiskUsage{DiskMB: int64(usage.Total >> 20), UsedMB: int64((usage.Total - usage.Free) >> 20)}
		}
	}
	return all
}

// withoutSecrets hides the variables whose names suggest a secret, and the credentials in URLs.
func withoutSecrets(environ []string) map[string]string {
	const hidden = "<redacted>"
	secretName := regexp.MustCompile(`(?i)TOKEN|SECRET|PASS|KEY|AUTH|CREDENTIAL|LICENSE`)
	userInfo := regexp.MustCompile(`://[^/\s]*@`)
	shown := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if shown[name] = userInfo.ReplaceAllLiteralString(value, "://"+hidden+"@"); secretName.MatchString(name) {
			shown[name] = hidden
		}
	}
	return shown
}
