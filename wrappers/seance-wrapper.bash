# shellcheck shell=bash
# Every wrapper sources this file. It runs before each launch, so it uses builtins alone and ends in exec:
# the terminal, signals and exit code are then the agent's own.
# The wrappers start Bash with -p, which makes it ignore the caller's exported options, functions and BASH_ENV.

# `seance-monitor install` puts its interpreter's path here.
_seance_python=${BASH_SOURCE[0]%/*}/../.venv/bin/python

_seance_call_back_seconds=5
_seance_deepest_nesting=8

# Succeeds unless the arguments ask for help, a version or a subcommand such as `login`.
_seance_opens_session() {
  local argument
  [[ ${1-} && "|$_seance_sessionless|" == *"|$1|"* ]] && return 1
  for argument; do
    [[ $argument == -- ]] && break
    [[ $argument == -* && "|$_seance_sessionless|" == *"|$argument|"* ]] && return 1
  done
  return 0
}

# Sets _seance_sums to a short checksum for each argument, with "-" before an option's and "+" before any other's.
# The text itself may be private, so it stays out of the environment. Only its end is summed, to save time.
_seance_sum_arguments() {
  local argument ending code sum sign
  _seance_sums=
  for argument in "${@:1:32}"; do
    sum=${#argument} ending=$argument sign=+
    ((sum > 4)) && ending=${argument: -4}
    while [[ $ending ]]; do
      printf -v code %d "'$ending"
      sum=$(((sum * 31 + code) % 997)) ending=${ending:1}
    done
    [[ $argument == -* ]] && sign=-
    _seance_sums+=$sign$sum,
  done
}

# Usage: _seance_same_launch EARLIER-SUMS [ARGUMENT...]
# A shim hands on the arguments that it was given, and at most adds options to them.
_seance_same_launch() {
  [[ $_seance_sums == "$1" ]] && return
  [[ $_seance_sums == *"$1"* && ${_seance_sums/"$1"/} == -* ]] && _seance_opens_session "${@:2}"
}

# A launch may descend from an earlier one. Either a shim has called back, and must now be stepped over, or the
# agent has started itself, and must get what it got before. This sets _seance_depth, and _seance_tried to the
# programs to step over. SEANCE_MONITOR_HOPS holds AGENT:DEPTH:TIME:[PROGRAM:]...:SUMS.
_seance_recall() {
  local format="^$_seance_agent:([0-9]+):([0-9]+):(([^:]+:)*):(.*)"
  _seance_depth=0 _seance_tried=
  [[ ${SEANCE_MONITOR_HOPS-} && $SEANCE_MONITOR_HOPS =~ $format ]] || return 0
  local age=$((_seance_now - 10#${BASH_REMATCH[2]})) earlier=${BASH_REMATCH[5]}
  _seance_depth=$((10#${BASH_REMATCH[1]})) _seance_tried=${BASH_REMATCH[3]}
  ((age <= _seance_call_back_seconds)) && _seance_same_launch "$earlier" "$@" && return
  # A slow shim, or one that rewrites the arguments, looks like an agent that nests without end.
  ((++_seance_depth >= _seance_deepest_nesting)) || _seance_tried=
}

# A shim that cleans the environment loses SEANCE_MONITOR_HOPS. Descriptor 197 carries a copy through its exec.
# Descriptor 196 is only a mark, so that another program's 197 is never read.
_seance_leave_record() {
  { command exec 196</usr/bin/env 197<<<"$SEANCE_MONITOR_HOPS"; } 2>/dev/null
}

# Sets SEANCE_MONITOR_HOPS from that copy. A shim that closed it too is an ancestor, and still has the variable.
_seance_recover_record() {
  local pid=$PPID variables variable status
  [[ /dev/fd/196 -ef /usr/bin/env ]] && IFS= read -r SEANCE_MONITOR_HOPS <&197 && return
  while ((pid > 1)) && { mapfile -d '' variables <"/proc/$pid/environ" && read -r status <"/proc/$pid/stat"; }; do
    for variable in "${variables[@]}"; do
      [[ $variable == SEANCE_MONITOR_HOPS=* ]] && SEANCE_MONITOR_HOPS=${variable#*=} && return
    done
    status=${status##*) ? }
    pid=${status%% *}
  done 2>/dev/null
}

# Sets _seance_program to the first agent on PATH that is neither Séance's wrapper, nor ours, nor already tried.
# If it fails, _seance_program is the last one that was tried, and _seance_bare_path is PATH without the wrappers.
_seance_find() {
  local rest=$PATH: entry folder program
  _seance_program='' _seance_bare_path=''
  while [[ $rest ]]; do
    entry=${rest%%:*} rest=${rest#*:}
    folder=${entry:-.}
    # Bash expands a leading ~ or ~user as it searches. The pattern leaves eval nothing else to expand.
    [[ $folder == '~'* && $folder =~ ^(~[[:alnum:]._-]*)(/.*)?$ ]] &&
      eval "folder=${BASH_REMATCH[1]}" && folder+=${BASH_REMATCH[2]}
    program=$folder/$_seance_agent
    if [[ -f $program && -x $program ]]; then
      [[ -e $folder/seance-wrapper.bash || $program -ef $0 ]] && continue
      if [[ ! $folder -ef ${SEANCE_BIN_DIR-} ]]; then
        _seance_program=$program
        [[ :$_seance_tried == *":$program:"* ]] || return 0
      fi
    fi
    _seance_bare_path+=:$entry
  done
  return 1
}

# Sets _seance_program to what this launch should run, and leaves a record for any launch that descends from it.
_seance_choose() {
  _seance_sum_arguments "$@"
  printf -v _seance_now '%(%s)T' -1
  # A shim has a second program behind it, or shows itself by dropping a variable that every login has.
  # Other launches need no copy of the record.
  _seance_needs_copy='' _seance_tried=''
  { _seance_find && _seance_tried=$_seance_program: && _seance_find; } ||
    [[ ! ${HOME-} || ! ${XDG_RUNTIME_DIR-} ]] && _seance_needs_copy=1
  [[ $_seance_needs_copy && ! ${SEANCE_MONITOR_HOPS-} ]] && _seance_recover_record
  _seance_recall "$@"
  if _seance_find; then
    _seance_tried+=$_seance_program:
  else
    # Nothing lies behind the program that called back, so it runs again, now with no wrapper to call.
    [[ $_seance_program ]] && ((_seance_depth++ <= _seance_deepest_nesting)) || return
    PATH=${_seance_bare_path#:}
  fi
  export SEANCE_MONITOR_HOPS=$_seance_agent:$_seance_depth:$_seance_now:$_seance_tried:$_seance_sums
}

# Succeeds if process $1, a parent agent or another wrapper, is alive in this pane and so already has the pill.
_seance_pill_taken() {
  local variable
  [[ $1 ]] || return
  while IFS= read -r -d '' variable; do
    [[ $variable == "SEANCE_SURFACE_ID=$SEANCE_SURFACE_ID" ]] && return
  done 2>/dev/null <"/proc/$1/environ"
  return 1
}

_seance_start_monitor() {
  local prefix=SEANCE_${_seance_agent^^}
  local disabled=${prefix//-/_}_HOOKS_DISABLED owner=${prefix//-/_}_PID
  [[ ${SEANCE_SURFACE_ID-} && ${!disabled-} != 1 ]] || return
  [[ -S ${SEANCE_SOCKET_PATH:-${XDG_RUNTIME_DIR-}/seance/seance.sock} ||
    (! ${SEANCE_SOCKET_PATH-} && -S ${HOME-}/.seance/seance.sock) ]] || return
  _seance_pill_taken "${!owner-}" && return
  export "$owner=$$"
  # The subshell exits at once, so the monitor is nobody's child. -E -P keep PYTHONPATH and the
  # working directory off its import path.
  (
    trap '' HUP INT QUIT TSTP
    "$_seance_python" -E -P -m seance.monitor "$_seance_agent" "$$" "${EPOCHREALTIME-}" &
  ) </dev/null >/dev/null 2>&1
}

# Bash drops or resets some variables as it starts, so this takes the caller's values from the kernel's copy.
# Those that Bash holds read-only go in _seance_read_only, for `env` to set.
_seance_restore_variables() {
  local _seance_entry _seance_environment=()
  _seance_read_only=()
  mapfile -d '' _seance_environment 2>/dev/null <"/proc/$$/environ"
  # Most launches have none of them, and one match is much quicker than the loop.
  [[ ${_seance_environment[*]} =~ (PS[124]|IFS|SHELLOPTS|BASHOPTS)= ]] || return 0
  for _seance_entry in "${_seance_environment[@]}"; do
    case $_seance_entry in
    PS[124]=* | IFS=*) export "${_seance_entry?}" ;;
    SHELLOPTS=* | BASHOPTS=*) _seance_read_only+=("$_seance_entry") ;;
    esac
  done
}

# Usage: seance_wrap AGENT 'WORD|...' [ARGUMENT...]
# The words are the subcommands and flags that open no session, and so get no pill.
# This function has no locals, because they would replace the agent's variables of the same names.
seance_wrap() {
  _seance_agent=$1 _seance_sessionless=$2
  shift 2
  if ! _seance_choose "$@"; then
    echo "$_seance_agent: command not found" >&2
    exit 127
  fi
  _seance_restore_variables
  # The monitor starts last, because from then on it competes with this script for a core.
  _seance_opens_session "$@" && _seance_start_monitor
  [[ $_seance_needs_copy ]] && _seance_leave_record
  ((${#_seance_read_only[@]})) || exec -a "$_seance_agent" "$_seance_program" "$@"
  # `env` would take a path that holds "=" for one more variable, so `nice` starts such a program.
  [[ $_seance_program == *=* ]] && exec /usr/bin/env "${_seance_read_only[@]}" nice -n 0 "$_seance_program" "$@"
  exec /usr/bin/env "${_seance_read_only[@]}" "$_seance_program" "$@"
}
