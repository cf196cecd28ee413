# What changed in the workdir, told by a Git directory of our own in $state: the agent's .git is never read again.
FILE_LIMIT=$((16 << 20)) TOTAL_LIMIT=$((64 << 20)) COUNT_LIMIT=5000

# It is made anew for each use, so that no setting in it is the agent's.
open_own_git() {
  rm -rf "$scratch/git"
  git init --quiet --bare --template= "$scratch/git"
  mkdir "$scratch/git/info"
  echo '* -text -filter -ident -working-tree-encoding !diff' >"$scratch/git/info/attributes"
}

own_git() {
  git --git-dir="$scratch/git" --work-tree=. -c core.looseCompression=1 "$@"
}

mark() {
  rm -rf "$state"
  mkdir -m 700 "$state"
  listing >"$state/listing"
  git ls-files -z 2>/dev/null | as_lines >"$scratch/tracked" && [ -s "$scratch/tracked" ] || return 0
  open_own_git
  cut -f3 "$state/listing" | among "$scratch/tracked" | as_records | own_git update-index --add -z --stdin
  own_git write-tree >"$state/tree"
  mv "$scratch/git/objects" "$scratch/git/index" "$state/"
}

changes() {
  [ -f "$state/listing" ] || fail "The workdir was not marked before the agent ran, or the mark was removed."
  [ ! -L "$1" ] || rm "$1"
  mkdir -p "$1"
  (cd "$1" && rm -rf patch.diff files deleted.txt left-out.txt)
  listing >"$scratch/listing"
  cut -f3 "$state/listing" >"$scratch/before"
  cut -f3 "$scratch/listing" >"$scratch/after"
  if [ -f "$state/tree" ]; then write_patch "$1"; else copy_files "$1"; fi
  [ ! -s "$scratch/left-out" ] || head -n "$COUNT_LIMIT" "$scratch/left-out" >"$1/left-out.txt"
  chmod -R a+rX "$1"
}

write_patch() {
  tree=$(cat "$state/tree")
  open_own_git
  echo "$state/objects" >"$scratch/git/objects/info/alternates"
  cp -p "$state/index" "$scratch/git/"
  own_git diff --name-only -z | as_lines >"$scratch/changed"
  not_among "$scratch/before" <"$scratch/after" >"$scratch/new"
  # The prefix keeps a name that starts with a colon from being read as a pattern.
  sed 's|^|./|' "$scratch/new" | as_records | { own_git check-ignore --no-index -z --stdin || [ $? = 1 ]; } |
    as_lines | cut -c3- >"$scratch/ignored"
  not_among "$scratch/ignored" <"$scratch/new" | cat - "$scratch/changed" | within_limits >"$scratch/chosen"

  stage <"$scratch/chosen"
  own_git diff-index --cached --numstat -z "$tree" | as_lines | sed -n "s/^-$tab-$tab//p" >"$scratch/binary"
  if [ -s "$scratch/binary" ]; then
    sed 's/^/binary: /' "$scratch/binary" >>"$scratch/left-out"
    cp -p "$state/index" "$scratch/git/"
    not_among "$scratch/binary" <"$scratch/chosen" | stage
  fi
  own_git diff-index --cached --patch --no-ext-diff --no-textconv "$tree" >"$scratch/patch"
  mv "$scratch/patch" "$1/patch.diff"
}

stage() {
  cat >"$scratch/staged"
  not_among "$scratch/after" <"$scratch/staged" | as_records | own_git update-index --force-remove -z --stdin
  among "$scratch/after" <"$scratch/staged" | as_records | own_git update-index --add --replace -z --stdin
}

copy_files() {
  mkdir "$1/files"
  not_among "$scratch/after" <"$scratch/before" | sed -n "1,${COUNT_LIMIT}p" >"$1/deleted.txt"
  not_among "$state/listing" <"$scratch/listing" >"$scratch/changed"
  awk -F"$tab" '$2 ~ /^l/ { print "link: " $3 }' "$scratch/changed" >>"$scratch/left-out"
  awk -F"$tab" '$2 !~ /^l/ { print $3 }' "$scratch/changed" | within_limits | while IFS= read -r path; do
    path=./$path
    mkdir -p "$1/files/${path%/*}"
    cp -P "$path" "$1/files/$path"
  done
}

# Smallest first, so that a dump of data cannot crowd out an edit. A patch holds a file's old content too.
within_limits() {
  cat >"$scratch/wanted"
  awk -F"$tab" -v OFS="$tab" 'NF == 1 { print size[$0] + 0, $0; next } $1 + 0 > size[$3] { size[$3] = $1 + 0 }' \
    "$state/listing" "$scratch/listing" "$scratch/wanted" | sort -n |
    awk -F"$tab" -v file="$FILE_LIMIT" -v total="$TOTAL_LIMIT" -v count="$COUNT_LIMIT" -v notes="$scratch/left-out" '
      $1 + 0 > file + 0 || (sum += $1) > total + 0 || NR > count + 0 { print "over the limit: " $2 >>notes; next }
      { print $2 }'
}

among() { awk -v list="$1" 'BEGIN { while ((getline line <list) > 0) listed[line] } $0 in listed'; }
not_among() { awk -v list="$1" 'BEGIN { while ((getline line <list) > 0) listed[line] } !($0 in listed)'; }
