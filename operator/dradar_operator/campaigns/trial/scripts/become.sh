# Usage: become USER[:GROUP] HOME COMMAND...
# Run COMMAND as USER. An empty HOME selects the user's home directory from /etc/passwd.
user_and_group=$1 user=${1%%:*} group=${1#"${1%%:*}"} HOME=$2
group=${group#:}
shift 2
IFS=: read -r name _ uid gid _ home _ <<END
$(awk -F: -v user="$user" '$1 == user || $3 == user { print; exit }' /etc/passwd 2>/dev/null)
END
case $name:$user in
  :*[!0-9]*) echo "the image has no user $user" >&2 && exit 126 ;;
  :*) uid=$user gid=0 ;;
esac
case $group in
  *[!0-9]*) group=$(awk -F: -v name="$group" '$1 == name { print $3; matched = 1; exit } END { exit !matched }' /etc/group) ||
    { echo "the image has no group for $user_and_group" >&2 && exit 126; } ;;
esac
export HOME="${HOME:-${home:-/}}"
# Prefer su, because nsenter does not set supplementary groups.
if [ -n "$name" ] && [ "${group:-$gid}" = "$gid" ]; then
  exec su -m -s /bin/sh -c 'exec "$@"' -- "$name" become "$@"
fi
exec nsenter -S "$uid" -G "${group:-$gid}" -- "$@"
