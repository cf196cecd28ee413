#!/usr/bin/env bash
# Create the APT, npm and Node mirrors during the image build: mirrors.sh DIRECTORY CODEX_VERSION
# DIRECTORY/apt must contain the .deb files of nodejs, npm and all their dependencies.
set -euo pipefail
mirror_directory=$1
codex_version=$2
work_directory=$(mktemp --directory)

index_debs() {
  cd "$mirror_directory/apt"
  rm -rf lock partial
  # A version's epoch puts a percent sign in the file name, which a URL would treat as an escape.
  for deb in *%*.deb; do mv "$deb" "${deb//%/_}"; done
  apt-ftparchive packages . >Packages
  apt-ftparchive release . >"$work_directory/Release" && mv "$work_directory/Release" .
}

# Download the tarball of the npm package spec $1, and write its registry entry to a .json file of the same name.
download_release() {
  local pack_output tarball
  pack_output=$(npm pack --json --cache "$work_directory/npm" "$1")
  tarball=$(ls -t -- *.tgz | sed -n 1p)
  tar --extract --to-stdout --occurrence --file "$tarball" package/package.json |
    jq --argjson pack_output "$pack_output" --arg tarball "$tarball" \
      '.dist = {tarball: $tarball, integrity: $pack_output[0].integrity}' >"${tarball%.tgz}.json"
}

mirror_codex() {
  mkdir "$mirror_directory/npm" && cd "$mirror_directory/npm"
  download_release "@openai/codex@$codex_version"
  download_release "$(jq -r '.optionalDependencies["@openai/codex-linux-x64"] | ltrimstr("npm:")' -- *.json)"
}

# The archive contains Debian's Node, not version 24. Only its name and layout are those of an official archive.
repack_node() {
  local name=node-v24.0.0-linux-x64
  mkdir -p "$work_directory/$name"/{bin,lib,libexec} && cd "$work_directory/$name"
  echo "Debian's Node $(node --version) and npm, repacked for tests. Not an official release." >README.md

  cp /usr/bin/node libexec/
  ldd /usr/bin/node | awk '/=>/ && !/lib(c|m|dl|pthread)\.so/ {print $3}' | xargs cp --target-directory lib
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib' libexec/node
  # Delete dangling symlinks to packages that are not installed, such as documentation.
  find /usr/share/nodejs -xtype l -delete
  cp --recursive --dereference /usr/share/nodejs lib/node_modules

  # Debian's build loads some built-in modules from an absolute path. Replace it with a path of the same length
  # through file descriptor 9, which the wrapper opens, so that Node runs from any directory.
  sed -i 's|/usr/share/nodejs/|/proc/self/fd/9/./|g' lib/libnode.so.*
  cat >bin/node <<'WRAPPER'
#!/bin/sh
prefix=$(dirname "$(readlink -f "$0")")/..
exec "$prefix/libexec/node" "$@" 9<"$prefix/lib/node_modules"
WRAPPER
  chmod +x bin/node
  ln -s ../lib/node_modules/npm/bin/npm-cli.js bin/npm
  bin/node bin/npm --version # fails the build if the repacked Node does not run

  mkdir -p "$mirror_directory/node/latest-v24.x" && cd "$mirror_directory/node/latest-v24.x"
  tar --create --directory "$work_directory" "$name" | gzip --fast >"$name.tar.gz"
  sha256sum "$name.tar.gz" >SHASUMS256.txt
}

index_debs
mirror_codex
repack_node
chmod -R a+rX "$mirror_directory"
rm -rf "$work_directory" # writing these files to the layer would slow the build
