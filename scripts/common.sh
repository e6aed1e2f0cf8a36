# Shared by the scripts of this folder, which source it. Leaves the shell in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '%s\n' "$*" >&2; }
die() {
  say "error: $*"
  exit 1
}

# The names in column COLUMN of scripts/packages.txt, for the given groups.
packages_of() {
  local column=$1
  shift
  awk -v column="$column" -v groups=" $* " -v host="-$(uname -m)$" \
    '{ sub(host, "", $1) }
     !/^#/ && NF && index(groups, " " $1 " ") && $column != "-" { print $column }' \
    scripts/packages.txt | xargs
}

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# Installs those of the named Debian packages that are missing.
apt_install() {
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local command="apt-get update && apt-get install ${missing[*]}"
  if [[ -n ${KERA_NO_INSTALL:-} ]]; then
    say "KERA_NO_INSTALL is set, so going on without these packages: ${missing[*]}"
    return 0
  elif ((EUID == 0)); then
    say "Installing: ${missing[*]}"
  elif command -v sudo >/dev/null; then
    say "sudo will install these packages with apt-get: ${missing[*]}"
    as_root=(sudo)
  else
    die "packages are missing, and there is no sudo. As root, run: $command"
  fi
  # One unreachable source fails the update, yet the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install them. As root, run: $command"
}

# Installs the groups of scripts/packages.txt where there is apt. Elsewhere, `build` names them.
install_groups() {
  # shellcheck disable=SC2046
  if has_apt; then apt_install $(packages_of 2 "$@"); fi
}

explain_packages() {
  say
  say "Kera needs a C++20 compiler, CMake 3.22 or later, and these packages:"
  say "  Debian, Ubuntu: apt-get install $(packages_of 2 "$@")"
  say "  Fedora:         dnf install $(packages_of 3 "$@")"
  say "  Arch:           pacman -S $(packages_of 4 "$@")"
}

# configure [test]: prepares build/, with the tests if asked. It never turns them off again.
configure() {
  local options=() groups=(build run "$@")
  install_groups "${groups[@]}"
  if [[ ! -f build/CMakeCache.txt ]]; then
    options+=(-DKERA_BUILD_TESTS=OFF)
    if command -v ninja >/dev/null; then options+=(-G Ninja); fi
  fi
  if (($#)); then
    options+=(-DKERA_BUILD_TESTS=ON)
    install_binding_tools
  fi
  if ! cmake -S . -B build --log-level=WARNING "${options[@]}" >/dev/null; then
    explain_packages "${groups[@]}"
    exit 1
  fi
}

# python_environment FOLDER REQUIREMENTS: installs them there, so that nothing of the system changes.
python_environment() {
  cmp -s "$2" "$1/requirements.txt" && return 0
  python3 -m venv --clear "$1"
  "$1/bin/pip" install -q --disable-pip-version-check -r "$2"
  cp "$2" "$1/requirements.txt"
}

# A Node.js from elsewhere will do. Debian packages npm apart.
install_node() { command -v node >/dev/null && command -v npm >/dev/null || install_groups node; }

# install_node_modules [FOLDER]: installs the packages of its package-lock.json in its node_modules/.
install_node_modules() {
  local folder=${1:-.}
  cmp -s "$folder/package-lock.json" "$folder/node_modules/.installed" && return 0
  install_node
  npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund >&2
  cp "$folder/package-lock.json" "$folder/node_modules/.installed"
}

# Links build/binaryen to one version of it, so that a build gives the same bytes everywhere.
# Debian's is too old. npm's is compiled to JavaScript, and so is slow to start.
install_binaryen() {
  local version=121
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/kera-tools/binaryen-$version
  install_node
  if [[ ! -x $folder/bin/wasm-opt ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$folder" -c conda-forge "binaryen=$version" >&2 || true
  fi
  if [[ ! -x $folder/bin/wasm-opt ]]; then
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "binaryen@$version.0.0" >&2 ||
      die "could not install Binaryen $version from conda-forge or npm"
    # Node.js would compile all of it twice for each run, which doubles the time.
    local flags="--wasm-lazy-compilation --wasm-lazy-validation --no-wasm-tier-up --no-wasm-dynamic-tiering"
    # shellcheck disable=SC2086
    node $flags --eval '' 2>/dev/null || flags=
    mkdir -p "$folder/bin"
    printf '#!/bin/sh\nexec node %s "${0%%/*}/../node_modules/binaryen/bin/wasm-opt" "$@"\n' "$flags" \
      >"$folder/bin/wasm-opt"
    chmod +x "$folder/bin/wasm-opt"
  fi
  mkdir -p build
  ln -sfn "$folder" build/binaryen
}

# Links build/ptxas to NVIDIA's assembler, which checks the PTX of the tests.
install_ptxas() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/kera-tools/ptxas
  python_environment "$folder" scripts/ptxas-requirements.txt
  mkdir -p build
  ln -sfn "$folder"/lib/python*/site-packages/nvidia/cuda_nvcc/bin/ptxas build/ptxas
}

# Links build/python to an environment with nanobind and NumPy, for which CMake builds the extension.
install_binding_tools() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/kera-tools/python
  python_environment "$folder" tests/bindings/requirements.txt
  mkdir -p build
  ln -sfn "$folder" build/python
}

# What the tests run, apart from the system's packages.
install_test_tools() {
  install_binaryen
  install_node_modules
  install_node_modules editors/vscode
  python_environment build/lsp-python tests/lsp/requirements.txt
  python_environment build/tools-python tools/requirements.txt
  install_ptxas
}

# build_sanitized address|thread [TARGET...]: builds in build-address/ or build-thread/.
build_sanitized() {
  local folder=build-$1 level=-O1 tool
  # The few tests with threads take less time than optimising would.
  [[ $1 == address ]] || level=-O0
  install_groups build run test sanitize
  install_binding_tools
  install_test_tools
  mkdir -p "$folder"
  for tool in binaryen lsp-python ptxas python tools-python; do ln -sfn "../build/$tool" "$folder/$tool"; done
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DKERA_SANITIZE="$1" -DKERA_OPTIMISE=$level \
    -DCMAKE_CXX_COMPILER="$(command -v clang++-19 || command -v clang++)" >/dev/null
  ninja -C "$folder" -j "$(nproc)" "${@:2}" >&2
}

build() { cmake --build build --parallel "$(nproc)" "$@" >&2; }
