package fingerprint

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/internal/model"
)

func osAttributes() map[string]string {
	version, _ := unix.Sysctl("kern.osproductversion")
	return map[string]string{"os.name": runtime.GOOS, "os.version": version}
}

func detectProcessors() processors {
	name, _ := unix.Sysctl("machdep.cpu.brand_string")
	hertz, _ := unix.SysctlUint64("hw.cpufrequency") // Apple's own processors have none
	found := processors{model: name, numa: map[uint8]string{0: allCores()}}
	for id := range runtime.NumCPU() {
		found.cores = append(found.cores, model.Core{ID: uint16(id), Grade: true, BaseSpeed: hertz / 1e6})
	}
	return found
}

func memoryBytes() (uint64, error) { return unix.SysctlUint64("hw.memsize") }

func volumeOf(dir string) (device string, bytes uint64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	return unix.ByteSliceToString(stat.Mntfromname[:]), stat.Blocks * uint64(stat.Bsize), err
}

// These two are not asked of macOS; their callers' defaults apply.

func linkMBits(string) int          { return 0 }
func defaultRouteInterface() string { return "" }
