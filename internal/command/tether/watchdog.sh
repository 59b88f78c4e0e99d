# heavy-lock watchdog. $1 is a variable that marks the work, $2 its group, and $3 is /proc.
# Each line of input lists the pids to start from, in place of the line before.
# When the input ends, they are ended with all their descendants.
trap 'signalled=yes interrupted=yes' HUP INT QUIT TERM
trap '' TSTP TTIN TTOU PIPE USR1 USR2 ALRM
mark=$1 group=$2 proc=$3 listed= signalled=

# A signal makes read fail too.
while interrupted=; do
  if read -r line; then
    listed=$line
  elif [ -z "$interrupted" ]; then
    break
  fi
done
trap '' HUP INT QUIT TERM

# examine sets its_group for a pid, and fails if that process has ended.
examine() {
  if read -r stat <"$proc/$1/stat"; then
    set -- ${stat##*) }
    its_group=$3
    [ "$1" != Z ] || [ "${18}" -gt 1 ] # the other threads may outlive the first
  else
    its_group=
    kill -s 0 "$1"
  fi
}

# Orphans, where there is a /proc. A daemon that has left the group is spared.
marked() {
  for file in $(grep -l "$mark" "$proc"/[0-9]*/environ); do
    pid=${file#"$proc"/}
    pid=${pid%/*}
    examine "$pid" && [ "$its_group" = "$group" ] && echo "$pid"
  done
}

# collect sends $signal to some pids and their descendants, and adds the live ones to $found.
collect() {
  for pid; do
    case $found in *" $pid "*) continue ;; esac
    examine "$pid" && kill -s "$signal" "$pid" || continue
    found="$found$pid "
    collect $(cat "$proc/$pid"/task/*/children || pgrep -P "$pid")
  done
}

# find_work sends a signal to all of the work, and puts its pids in $found. With STOP it
# misses none, since a stopped process can neither fork nor orphan its children.
find_work() {
  signal=$1 known=$found found=' ' before=
  while [ "$before" != "$found" ]; do
    before=$found
    collect $known $(marked)
    [ "$signal" = STOP ] || break
  done
}

# await_work waits some seconds at most, and fails if any of the work is left then.
await_work() {
  sleep "$1" 3>&- 4>&- 5>&- &
  timer=$!
  while find_work 0 && [ "$found" != ' ' ] && kill -s 0 "$timer"; do
    sleep 0.02
  done
  kill -s KILL "$timer"
  wait "$timer"
  [ "$found" = ' ' ]
}

# A second signal would cut a cleanup short. So work that has had one with our group gets no
# TERM. Nor does a process in a group that its parent has made, as a nested heavy-lock does,
# since that parent passes the signal on.
found=$listed
find_work STOP
for pid in $found; do
  examine "$pid"
  case ${its_group:-$(ps -o pgid= -p "$pid" | tr -d ' ')} in
  "$group" | '') [ -n "$signalled" ] || kill -s TERM "$pid" ;;
  "${listed%% *}") kill -s TERM "$pid" ;;
  esac
done
[ "$found" != ' ' ] || exit
kill -s CONT $found

await_work 5 && exit
find_work STOP
kill -s KILL $found
await_work 2
