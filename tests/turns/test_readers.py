"""A program that is trusted to leave the code alone loses that trust when its arguments have it write or run more."""

import pytest

from seance.events import RUN_COMMAND, Step
from seance.turns.hints import only_reads
from seance.turns.shell import read_command
from tests.support.records import SHOP

MAY_WRITE = r"""
less -o a.py
docker compose run logs
awk '{print > "src/a.py"}' x
awk '/"/ {printf "a;b" >> $1}' x
awk '{print | "sh"}' x
awk 'BEGIN {system("./gen")}'
awk 'BEGIN {"./gen" | getline}'
gawk -i inplace '{print}' src/a.py NOTES.md
awk -f gen.awk x
sed -n 'w src/a.py' x
sed -n '$w src/a.py' x
sed -n '1,5p' -e 'w src/a.py' x
sed -n '/a/{p;W src/a.py}' x
sed 's|a|b|gw src/a.py' x
sed '1e ./gen' x
sed 's/a/b/e' x
sed -n -f gen.sed x
sed -n 1p -i src/a.py
find . -fprint src/a.py
find src -name '*.py' -exec ./gen {} +
fd -e py -X black
rg --pre ./gen x
sort -uo src/a.py src/a.py
sort --compress-program=./gen x
uniq x src/a.py
xxd -r x src/a.py
tree -o src/a.py
python -m json.tool x package.json
yq -i '.a = 1' a.yml NOTES.md
touch tests/conftest.py
chmod -x run.sh
ls | xargs ./gen
env A=1 ./gen
echo x | tee -a src/a.py
cat <(./gen)
cat-all src
echo "$(./gen)"
./scripts/install
bin/diff
./gen.sh --help
source scripts/generate_env_types.sh
pwsh -File gen.ps1
docker run -v .:/src formatter
git diff --output=src/a.py
git log --ext-diff -p
git archive -o src/a.tar HEAD
git config -f setup.cfg a.b c
git worktree add src/old HEAD~1
git checkout -f -b fix
gh repo clone a/b vendor/b
gh pr merge 7 -sd
gh my-extension
gh -R a/b pr checkout 7
./fix-tests.sh
curl -sSLO localhost/a.py
curl -D src/a.py localhost
rsync -a /tmp/dist/ .
aws s3 sync s3://a src
kubectl cp web:/app/a.py src/a.py
sqlite3 app.db '.output src/a.sql' .dump
echo '\! ./gen' | psql
cargo audit fix
bun pm pkg set a=b
mise tasks run gen
perl -e 'open(F, ">a.py"); print F 1'
python -c 'import gen; print(gen.run())'
python -c 'from gen import run; print(run())'
python -c 'import os; print(os.truncate("a.py", 0))'
python -c 'import sys; print(1, file=open("a.py", sys.argv[1]))' w
python -c 'from pathlib import Path; print(Path("/tmp/a").replace("a.py"))'
node -e 'console.log(require("./gen").run())'
node -e 'require("fs").cpSync("/tmp/a", "src"); console.log(1)'
"""
LEAVES_ALONE = r"""
awk -F'|' '$3 > 5 {printf "%s -> %s|\n", $1, $2}' x
awk 'NR >= 2 && /a|b/ {print $1 > "/dev/stderr"}' x
sed -n '/^def new/,/^$/p' src/a.py
sed -n "$(grep -n 'def new' a.py | cut -d: -f1),+9p;${line}p" a.py
sed -e 's|new/web|were|g' -e '$d' x
sed -i '1i We are here' NOTES.md
find . -name '*.py' -exec grep -l new {} +
find . -fprint /tmp/list
rg --pretty --pre-glob x new
sort x | uniq -c -f 1 -
touch /tmp/done NOTES.md
ls | xargs wc -l
env | grep PATH
/usr/bin/diff a b
cat docs/cat.md
source .venv/bin/activate; . ~/.bashrc; . ./.env.local; . ~/.nvm/nvm.sh; . ~/.cargo/env
git diff --output=/tmp/a.patch
git worktree add -b fix ../fix
gh pr create -d --body 'Sync the checkout'
gh run view 7 --log
gh -R a/b pr merge 7 --body 'Drop the -d flag'
git commit -m 'Add an --output flag'
curl -s -o /dev/null -X POST localhost
aws s3 ls
less -N a.py
docker compose logs api | tail
sqlite3 app.db 'select a.owner from a'
python -c 'import json, os.path as p, sys; print(json.load(open(p.join("a", "b"), "rb")), "a".replace("a", "b"))'
node -e 'console.log(require("./package.json"), require("node:fs").readFileSync("a"))'
"""


def may_change(command):
    return not only_reads(command) and read_command(Step("", RUN_COMMAND, command=command), SHOP).effects(())


@pytest.mark.parametrize("command", MAY_WRITE.strip().splitlines())
def test_these_may_change_the_code(command):
    assert may_change(command)


@pytest.mark.parametrize("command", LEAVES_ALONE.strip().splitlines())
def test_these_leave_it_alone(command):
    assert not may_change(command)
