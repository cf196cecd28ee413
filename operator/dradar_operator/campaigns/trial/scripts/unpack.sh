# Usage: unpack PARTS_DIRECTORY DESTINATION TAR_FLAGS WRITABLE [DIRECTORY_TO_CLEAR]...
# Concatenate the parts of a tar archive and extract it. If WRITABLE is not empty, give all users write access.
set -e -o pipefail
parts_directory=$1 destination=$2 tar_flags=$3 writable=$4
shift 4
for directory; do
  if [ -d "$directory" ] && [ ! -L "$directory" ]; then find "$directory" -mindepth 1 -maxdepth 1 -exec rm -rf {} +; else rm -f "$directory"; fi
done
mkdir -p "$destination"
cat "$parts_directory"/* | tar "$tar_flags" -C "$destination"
[ -z "$writable" ] || chmod -R a+rwX "$destination"
