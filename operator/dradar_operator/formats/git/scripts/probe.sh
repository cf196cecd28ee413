# probe URL...: requests each URL through the proxy, and prints one outcome per line: refused, passed or unanswered.
[ -n "$http_proxy" ] || { echo "The task has no proxy, so nothing restricts its downloads." >&2 && exit 1; }
proxy=${http_proxy#http://}
proxy=${proxy%/}
# A raw request, because BusyBox wget hides the headers of an error and cannot request an https URL from a proxy.
request_script='host=${0#*://}
printf "HEAD %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n" "$0" "${host%%/*}"
cat >&2'
for url; do
  # curl tunnels as a package manager does, so it also verifies that the relay's certificate is trusted.
  if [ "${url%%:*}" = https ] && command -v curl >/dev/null; then
    response=$(curl -q --silent --globoff --head --proxy "$http_proxy" --noproxy '' --suppress-connect-headers \
      --max-time 30 --write-out 'tunnel %{http_connect}' "$url")
  else
    response=$(timeout 30 nc "${proxy%:*}" "${proxy##*:}" -e sh -c "$request_script" "$url" 2>&1)
  fi
  case $response in
    *'tunnel 403' | *ERR_ACCESS_DENIED*) echo refused ;;
    HTTP/1.?\ 502*) echo unanswered ;; # the relay's response when the proxy is unreachable
    HTTP/*) echo passed ;;
    *) echo unanswered ;;
  esac
done
