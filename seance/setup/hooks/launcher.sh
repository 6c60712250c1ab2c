#!/bin/sh
# Usage: seance-monitor hook CLIENT [--timeout SECONDS]
# The clients' hooks run this file. `seance-monitor install` rewrites it, so their entries never need to change.
python=PYTHON
packages=PACKAGES

# If the environment's Python is gone, the system's can still screen a call, and hold one that may be dangerous.
[ -x "$python" ] || python=$(PATH=/usr/local/bin:/usr/bin:/bin command -v python3)

if [ ! -x "$python" ]; then
  cause="the Python that runs the guard is gone"
elif [ ! -r "$packages/seance/guard/relay.py" ]; then
  cause="the seance-monitor package is gone"
else
  # Without `site`, Python starts in half the time. The relay loads it only if it has to judge.
  "$python" -I -S -c \
    'import sys; sys.path.append(sys.argv[1]); from seance.guard.relay import main; main(*sys.argv[3:])' \
    "$packages" "$@" && exit 0
  cause="the guard could not start, or it was killed"
fi

# The call goes through with a warning, which a client that has no such answer ignores. `doctor` reports it too.
echo "{\"systemMessage\": \"seance-monitor's guard is off: $cause. Install it again, or remove its hooks.\"}"
exec >/dev/null 2>&1
PATH=$PATH:/usr/bin:/bin
umask 077
case ${XDG_STATE_HOME-} in
  /*) state=$XDG_STATE_HOME/seance-monitor ;;
  *) state=${HOME:-/nonexistent}/.local/state/seance-monitor ;;
esac
failures=$state/guard-failures
mkdir -p "$state"
echo "$(date +%s) $cause" >>"$failures"
if [ "$(wc -l <"$failures")" -gt 1000 ]; then
  tail -n 500 "$failures" >"$failures.$$" && mv "$failures.$$" "$failures"
fi
cat # A client that cannot write its whole payload reports a failed hook.
exit 0
