package agent

import (
	"cmp"
	"fmt"
	"io"
	"log/syslog"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/command/agent/config"
)

// openLogs returns a logger that writes to out, and to the log file and syslog if they are configured.
func openLogs(c *config.Config, out io.Writer) (logger hclog.InterceptLogger, closeAll func(), err error) {
	level, err := logLevel(c)
	if err != nil {
		return nil, nil, err
	}
	sinks := &logSinks{out: out}
	if c.LogFile != "" {
		sinks.file, err = openLogFile(c.LogFile, rotation{
			bytes: int64(c.LogRotateBytes), age: cmp.Or(c.LogRotateDuration.Value(), 24*time.Hour), keep: c.LogRotateMaxFiles,
		})
		if err != nil {
			return nil, nil, fmt.Errorf("log_file: %w", err)
		}
	}
	if c.EnableSyslog {
		if sinks.syslog, err = openSyslog(c.SyslogFacility); err != nil {
			sinks.close()
			return nil, nil, err
		}
	}
	return hclog.NewInterceptLogger(&hclog.LoggerOptions{
		Level: level, Output: sinks, JSONFormat: c.LogJSON, IncludeLocation: c.LogIncludeLocation,
	}), sinks.close, nil
}

func logLevel(c *config.Config) (hclog.Level, error) {
	level := hclog.LevelFromString(c.LogLevel)
	if level == hclog.NoLevel {
		return level, fmt.Errorf("log_level: %q is not one of trace, debug, info, warn, error and off", c.LogLevel)
	}
	return level, nil
}

func openSyslog(facility string) (*syslog.Writer, error) {
	code, ok := map[string]syslog.Priority{
		"KERN": syslog.LOG_KERN, "USER": syslog.LOG_USER, "MAIL": syslog.LOG_MAIL, "DAEMON": syslog.LOG_DAEMON,
		"AUTH": syslog.LOG_AUTH, "SYSLOG": syslog.LOG_SYSLOG, "LPR": syslog.LOG_LPR, "NEWS": syslog.LOG_NEWS,
		"UUCP": syslog.LOG_UUCP, "CRON": syslog.LOG_CRON, "AUTHPRIV": syslog.LOG_AUTHPRIV, "FTP": syslog.LOG_FTP,
		"LOCAL0": syslog.LOG_LOCAL0, "LOCAL1": syslog.LOG_LOCAL1, "LOCAL2": syslog.LOG_LOCAL2, "LOCAL3": syslog.LOG_LOCAL3,
		"LOCAL4": syslog.LOG_LOCAL4, "LOCAL5": syslog.LOG_LOCAL5, "LOCAL6": syslog.LOG_LOCAL6, "LOCAL7": syslog.LOG_LOCAL7,
	}[strings.ToUpper(facility)]
	if !ok {
		return nil, fmt.Errorf("syslog_facility: %q is not a facility", facility)
	}
	w, err := syslog.New(code|syslog.LOG_NOTICE, "nomad")
	if err != nil {
		return nil, fmt.Errorf("enable_syslog: %w", err)
	}
	return w, nil
}

// logSinks copies each line to every destination. One that fails, such as a
// closed pipe or a full disk, does not keep the line from the others.
type logSinks struct {
	out    io.Writer
	file   *logFile       // may be nil
	syslog *syslog.Writer // may be nil
}

func (s *logSinks) Write(line []byte) (int, error) { return s.LevelWrite(hclog.Info, line) }

// LevelWrite implements hclog.LevelWriter.
func (s *logSinks) LevelWrite(level hclog.Level, line []byte) (int, error) {
	_, _ = s.out.Write(line)
	if s.file != nil {
		_ = s.file.write(line, time.Now())
	}
	if s.syslog != nil {
		send := s.syslog.Debug
		switch level {
		case hclog.Info:
			send = s.syslog.Notice
		case hclog.Warn:
			send = s.syslog.Warning
		case hclog.Error:
			send = s.syslog.Err
		default:
		}
		_ = send(string(line))
	}
	return len(line), nil
}

func (s *logSinks) close() {
	if s.file != nil {
		s.file.close()
	}
	if s.syslog != nil {
		s.syslog.Close()
	}
}
