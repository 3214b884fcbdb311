# Functions that the other scripts share. Sourcing this sets $root and the model path.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if [[ ! -v GST_NPU_ASSETS && -d $root/../shared ]]; then
  GST_NPU_ASSETS=$root/../shared
fi
if [[ -d ${GST_NPU_ASSETS:-} ]]; then
  GST_NPU_ASSETS=$(cd "$GST_NPU_ASSETS" && pwd)
  export GST_NPU_ASSETS
  export GST_NPU_MODEL_PATH=${GST_NPU_MODEL_PATH:+$GST_NPU_MODEL_PATH:}$GST_NPU_ASSETS
fi

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo. As root, run: $*"
  fi
}

# Debian packages. Those that are there already cost nothing, and need no root.
install_packages() {
  command -v apt-get >/dev/null ||
    die "this script knows Debian and Ubuntu. Elsewhere, see docs/building.md."
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq || echo "Some package lists could not be updated; going on." >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# apt_apart FOLDER ARCHITECTURE [-o APT_OPTION]... PACKAGE...
# Downloads packages and all that they need into FOLDER/archives, as if nothing were installed.
apt_apart() {
  local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures::=$2" -o Debug::NoLocking=1
    -o "Dir::State::Lists=$1/lists" -o "Dir::State::Status=$1/status" -o "Dir::Cache=$1"
    -o APT::Sandbox::User=root)
  mkdir -p "$1"/{lists,archives}/partial
  touch "$1/status"
  shift 2
  while [[ $1 == -o ]]; do
    apt+=("$1" "$2")
    shift 2
  done
  "${apt[@]}" update || true
  "${apt[@]}" install -y --download-only --no-install-recommends "$@"
}

has_sha256() { [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]; }

# download URL SHA256 FILE
download() {
  has_sha256 "$3" "$2" && return
  mkdir -p "$(dirname "$3")"
  if curl -fsSL --connect-timeout 5 --speed-limit 1 --speed-time 15 -o "$3.part" "$1"; then
    has_sha256 "$3.part" "$2" && mv "$3.part" "$3" && return
    echo "$1 does not have the sha256 $2" >&2
  fi
  rm -f "$3.part"
  return 1
}

# from_conda FOLDER PACKAGE
from_conda() {
  local conda
  conda=$(command -v micromamba || command -v conda) &&
    "$conda" create -y -q -p "$1" --no-deps --override-channels -c conda-forge "$2"
}

# Meson's options for the runtimes in .deps/, one a line.
runtime_options() {
  local runtime
  for runtime in onnxruntime openvino ncnn litert; do
    [[ ! -d $root/.deps/$runtime ]] || echo "-D${runtime}_prefix=$root/.deps/$runtime"
  done
}

in_build() { meson devenv -C "$root/build" -w "$PWD" "$@"; }
