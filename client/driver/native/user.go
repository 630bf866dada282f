package native

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/supervisor"
)

// Account is who a task runs as. The zero value is the agent's own user.
type Account struct {
	User *supervisor.User
	env  map[string]string
}

// DeniedIDs are the users and groups that no task may run as.
type DeniedIDs struct{ uids, gids idRanges }

// ParseDeniedIDs reads a plugin's lists of numbers and ranges, such as "0,10-20".
func ParseDeniedIDs(users, groups string) (DeniedIDs, error) {
	uids, uidErr := parseIDRanges("denied_host_uids", users)
	gids, gidErr := parseIDRanges("denied_host_gids", groups)
	return DeniedIDs{uids, gids}, errors.Join(uidErr, gidErr)
}

// Resolve finds the account for a task's user, unless it is denied.
func (d DeniedIDs) Resolve(name string) (Account, error) {
	if name == "" {
		return Account{}, d.check(agentUser())
	}
	entry, err := allocdir.Account(name)
	if err != nil {
		return Account{}, fmt.Errorf("failed to identify user %q: %w", name, err)
	}
	ids, err := idsOf(entry)
	if err != nil {
		return Account{}, fmt.Errorf("failed to identify the groups of user %q: %w", name, err)
	}
	found := Account{env: map[string]string{"USER": entry.Username, "LOGNAME": entry.Username, "HOME": entry.HomeDir}}
	switch os.Geteuid() {
	case 0:
		found.User = &ids
		return found, d.check(ids)
	case int(ids.UID):
		return found, d.check(agentUser())
	default:
		return Account{}, fmt.Errorf("cannot run a task as user %q: the agent is not root", name)
	}
}

func agentUser() supervisor.User {
	ids := supervisor.User{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	groups, _ := os.Getgroups()
	for _, gid := range groups {
		ids.Groups = append(ids.Groups, uint32(gid))
	}
	return ids
}

func idsOf(entry *user.User) (supervisor.User, error) {
	groups, err := entry.GroupIds()
	if err != nil {
		return supervisor.User{}, err
	}
	var ids []uint32
	for _, text := range append([]string{entry.Uid, entry.Gid}, groups...) {
		id, err := parseID(text)
		if err != nil {
			return supervisor.User{}, err
		}
		ids = append(ids, id)
	}
	return supervisor.User{UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

func (d DeniedIDs) check(u supervisor.User) error {
	if d.uids.contain(u.UID) {
		return fmt.Errorf("running as uid %d is disallowed", u.UID)
	}
	for _, gid := range append([]uint32{u.GID}, u.Groups...) {
		if d.gids.contain(gid) {
			return fmt.Errorf("running as gid %d is disallowed", gid)
		}
	}
	return nil
}

type idRange struct{ low, high uint32 }

type idRanges []idRange

func parseIDRanges(setting, list string) (idRanges, error) {
	if strings.TrimSpace(list) == "" {
		return nil, nil
	}
	var ranges idRanges
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, lowErr := parseID(first)
		high, highErr := parseID(last)
		if cmp.Or(lowErr, highErr) != nil || low > high {
			return nil, fmt.Errorf("%s: %q is neither an ID nor a rising range of IDs", setting, item)
		}
		ranges = append(ranges, idRange{low, high})
	}
	return ranges, nil
}

func (rs idRanges) contain(id uint32) bool {
	return slices.ContainsFunc(rs, func(r idRange) bool { return r.low <= id && id <= r.high })
}

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	return uint32(id), err
}
