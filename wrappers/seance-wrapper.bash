# shellcheck shell=bash
# Shared by every wrapper. It runs before each launch, so it uses builtins alone and ends in exec:
# the terminal, signals and exit code are then the agent's own.

# `seance-monitor install` puts its interpreter's path here.
_seance_python=${BASH_SOURCE[0]%/*}/../.venv/bin/python

# Sets _seance_program to the real agent: the first on PATH that is neither Séance's wrapper nor ours.
_seance_find() {
  local agent=$1 rest=$PATH: folder found=() hops=0
  while [[ $rest ]]; do
    folder=${rest%%:*} rest=${rest#*:}
    folder=${folder:-.}
    [[ -f $folder/$agent && -x $folder/$agent ]] || continue
    [[ $folder -ef ${SEANCE_BIN_DIR-} || -e $folder/seance-wrapper.bash || $folder/$agent -ef $0 ]] ||
      found+=("$folder/$agent")
  done

  # Some other shim may hand the launch back to us. Each time it does, go one further down PATH.
  case ${SEANCE_MONITOR_HOPS-} in
  "$agent:$$:"[0-9] | "$agent:$PPID:"[0-9]) hops=$((${SEANCE_MONITOR_HOPS##*:} + 1)) ;;
  esac
  ((${#found[@]} > 0 && hops < 9)) || return
  export SEANCE_MONITOR_HOPS=$agent:$$:$hops
  _seance_program=${found[hops]:-${found[-1]}}
}

# Is a live process in this pane, a parent agent or another wrapper, already behind the pill?
_seance_pill_taken() {
  local variable
  [[ $1 ]] || return
  while IFS= read -r -d '' variable; do
    [[ $variable == "SEANCE_SURFACE_ID=$SEANCE_SURFACE_ID" ]] && return
  done 2>/dev/null <"/proc/$1/environ"
  return 1
}

_seance_should_report() {
  local prefix=$1 no_session=$2 argument
  local disabled=${prefix}_HOOKS_DISABLED owner=${prefix}_PID
  shift 2
  [[ ${SEANCE_SURFACE_ID-} && ${!disabled-} != 1 ]] || return
  [[ -S ${SEANCE_SOCKET_PATH:-${XDG_RUNTIME_DIR-}/seance/seance.sock} ||
    (! ${SEANCE_SOCKET_PATH-} && -S ${HOME-}/.seance/seance.sock) ]] || return
  [[ ${1-} && "|$no_session|" == *"|$1|"* ]] && return 1
  for argument; do
    [[ $argument == -- ]] && break
    [[ $argument == -* && "|$no_session|" == *"|$argument|"* ]] && return 1
  done
  ! _seance_pill_taken "${!owner-}"
}

_seance_start_monitor() {
  local agent=$1 prefix=SEANCE_${1^^}
  prefix=${prefix//-/_}
  _seance_should_report "$prefix" "${@:2}" || return
  export "${prefix}_PID=$$"
  # The subshell exits at once, so the monitor is nobody's child. -E -P keep PYTHONPATH and the
  # working directory off its import path.
  (
    trap '' HUP INT QUIT TSTP
    "$_seance_python" -E -P -m seance.monitor "$agent" "$$" "${EPOCHREALTIME-}" &
  ) </dev/null >/dev/null 2>&1
}

# Usage: seance_wrap AGENT 'WORD|...' [ARGUMENT...]
# The words are the subcommands and flags that open no session, and so get no pill.
seance_wrap() {
  if ! _seance_find "$1"; then
    echo "$1: command not found" >&2
    exit 127
  fi
  _seance_start_monitor "$@"
  exec -a "$1" "$_seance_program" "${@:3}"
}
