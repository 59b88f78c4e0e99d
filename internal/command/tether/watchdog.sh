# heavy-lock watchdog. $1 is a variable that marks the work, and $2 its group.
# Each line of input lists the pids to start from, in place of the line before.
# When the input ends, they are killed with all their descendants.
trap '' HUP INT QUIT TERM
mark=$1 group=$2 found=' ' command=
while read -r line; do command=$line; done

# A stopped process can neither fork nor orphan its children.
freeze() {
  for pid; do
    case $found in *" $pid "*) continue ;; esac
    found="$found$pid "
    kill -s STOP "$pid" && freeze $(cat /proc/"$pid"/task/*/children || pgrep -P "$pid")
  done
}

# Orphans, where there is a /proc. A daemon that has left the group is spared.
marked() {
  for file in $(grep -l "$mark" /proc/[0-9]*/environ); do
    pid=${file#/proc/}
    pid=${pid%/*}
    read -r stat <"/proc/$pid/stat" && set -- ${stat##*) } && [ "$3" = "$group" ] && echo "$pid"
  done
}

before=
while [ "$before" != "$found" ]; do
  before=$found
  freeze $command $(marked)
done
kill -s KILL $found
