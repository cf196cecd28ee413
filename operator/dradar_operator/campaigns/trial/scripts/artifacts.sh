# Usage: artifacts OUTPUT STAGING_DIRECTORY [SOURCE EXCLUSIONS]...
# Write each SOURCE that exists to the tar archive OUTPUT. EXCLUSIONS has one pattern per line.
set -e -f
output=$1 staging_directory=$2 IFS='
'
shift 2
rm -rf "$staging_directory" "${output%/*}"
mkdir -p "$staging_directory" "${output%/*}"
cd "$staging_directory"
while [ $# -gt 0 ]; do
  mkdir -p ".${1%/*}"
  if [ -f "$1" ]; then
    cp -pL "$1" ".$1"
  elif [ -d "$1" ]; then
    cp -a "$1/." ".$1"
    for pattern in $2; do
      find ".$1" \( -path ".$1/${pattern#./}" -o -path ".$1/*/${pattern#./}" \) -prune -exec rm -rf {} +
    done
  fi
  shift 2
done
tar -cf "$output" .
chmod -R a+rX "${output%/*}"
cd /
rm -rf "$staging_directory"
