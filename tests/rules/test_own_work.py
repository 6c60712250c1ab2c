"""What a log alone proves of whose work a command destroys, and the scripts whose text it holds."""

import json

import pytest

from seance.alerts import AlertFilter
from seance.indexer.catch_up import catch_up
from seance.paths import Home
from seance.sessions.discovery import Discovery
from seance.settings import Settings
from seance.store import Store
from tests.support.attention import attention_of, edit, played, scan
from tests.support.records import SHOP, Claude
from tests.support.sandbox import append

CLEAN = ("git status", "On branch main\nnothing to commit, working tree clean")
MAKE = ("aws bedrock create-guardrail --name chat --region eu-1", '{"guardrailId": "g7x2", "parentId": "g1aa"}')
MADE = "[main 1a2b3c4] a"
START, EMPTY = "docker run -d --name trial postgres", "psql -c 'TRUNCATE orders'"
DELETE = "aws bedrock delete-guardrail --region eu-1 --guardrail-identifier"


@pytest.fixture
def log(box):
    return Claude(box.home)


def requests(**states):
    return "gh pr list --json headRefName,state", json.dumps(
        [{"headRefName": b, "state": s} for b, s in states.items()]
    )


@pytest.mark.parametrize(
    ("script", "attention"),
    [
        ([MAKE, f"{DELETE} g7x2"], "summary"),
        ([MAKE, f"{DELETE} chat"], "summary"),
        ([MAKE, f"{DELETE} g1aa"], "interrupt"),
        ([MAKE, f"{DELETE} g7x2 --profile live"], "interrupt"),
        ([MAKE, "aws bedrock delete-agent --region eu-1 --agent-id g7x2"], "interrupt"),
        ([(MAKE[0], "Exit code 254\nAlreadyExists"), f"{DELETE} chat"], "interrupt"),
        ([(f"{MAKE[0]}; aws bedrock list-guardrails", "g7x2 g9zz"), f"{DELETE} g9zz"], "interrupt"),
        ([f"ID=$({MAKE[0]}); {DELETE} $ID"], "summary"),
        ([("aws ec2 run-instances --count 1", "i-01"), "aws ec2 terminate-instances --instance-ids i-01"], "summary"),
        ([("aws ec2 run-instances", "i-01"), "aws ec2 terminate-instances --instance-ids i-01 i-02"], "interrupt"),
        (["aws s3 mb s3://trial", "aws s3 rb --force s3://trial"], "summary"),
        (["gcloud sql instances create trial --tier small", "gcloud sql instances delete trial --quiet"], "summary"),
        (["neonctl branches create --name trial --parent main", "neonctl branches delete main"], "interrupt"),
        (["az group create -n trial -l west", "az group delete -n trial --yes"], "interrupt"),
        (["helm install trial ./chart", "helm uninstall trial"], "summary"),
        (["kubectl create ns trial", "kubectl delete namespace trial live"], "interrupt"),
        (["docker volume create data", "docker volume rm data"], "interrupt"),
        (["cp -R ~/money libs/money", "rm -rf libs/money/.git libs/money/.claude"], "review"),
        (["cp -R ~/money/.claude .claude", "rm .claude/settings.json"], "interrupt"),
        (["cp a.py b.py /tmp/", "git checkout main -- a.py b.py"], "summary"),
        (["cp a.py b.py /tmp/", ">Go on", "git checkout main -- a.py b.py"], "review"),
        (["cp -r data /tmp/data", "rm -rf data"], "review"),
        (["cp -r data /tmp/data", ">Go on", "rm -rf data"], "interrupt"),
        ([("git branch -D cart", "Deleted branch cart (was 1a2b3c4).")], "review"),
        ([("git branch -D cart tax > log", "Deleted branch cart (was 1a2b3c4).")], "interrupt"),
        ([("git branch -D cart && rm -rf src", "Deleted branch cart (was 1a2b3c4).")], "interrupt"),
        (["git rebase main", "git push -f origin cart"], "review"),
        (["git rebase main", "git push -f"], "interrupt"),
        ([("git status -sb", "## cart...origin/cart"), "git commit --amend && git push -f"], "review"),
        (
            [("git status -sb", "## cart...origin/cart"), "git switch main", "git commit --amend", "git push -f"],
            "interrupt",
        ),
        ([CLEAN, "git commit --amend && git push --force-with-lease"], "interrupt"),
        ([CLEAN, "git reset --hard origin/main"], "review"),
        ([("git status", "On branch main\n\tmodified:   a.py"), "git reset --hard origin/main"], "interrupt"),
        ([("git stash pop", "Exit code 1\nCONFLICT (content)\nThe stash entry is kept"), "git stash drop"], "summary"),
        ([("git stash pop", "Exit code 1\nAborting\nThe stash entry is kept"), "git stash drop"], "interrupt"),
        ([("sudo make install", "Exit code 1\nsudo: a password is required")], "summary"),
        ([("sudo -n a; echo x | sudo -S b", "sudo: a password is required")], "interrupt"),
        ([">Build and install it", "cp target/shop ~/.local/bin/shop"], "summary"),
        ([">Install the dependencies", "cp target/shop ~/.local/bin/shop"], "interrupt"),
        (["git commit --amend", "git push -f origin main"], "interrupt"),
        ([START, f"docker exec -u postgres trial {EMPTY}"], "summary"),
        ([START, f"docker exec shop {EMPTY}"], "interrupt"),
        ([START, f"docker exec trial {EMPTY} -h db.example.org"], "interrupt"),
        ([START.replace("-d", "-v data:/var/lib/postgresql"), f"docker exec trial {EMPTY}"], "interrupt"),
        (["RAILS_ENV=test bin/rails db:drop"], "summary"),
        (["php artisan migrate:fresh --env=testing"], "interrupt"),
        (["dropdb shop_test"], "summary"),
        ([f"{EMPTY} -d shop_test"], "summary"),
        ([f"{EMPTY} -d shop_test -h db.example.org"], "interrupt"),
        (["psql shop_test -c 'DROP DATABASE shop'"], "interrupt"),
        (["cp -R ~/money libs", "rm -rf libs"], "interrupt"),
        ([requests(cart="MERGED", tax="OPEN"), "git branch -D cart"], "summary"),
        ([requests(cart="MERGED", tax="OPEN"), "git branch -D tax"], "interrupt"),
        ([("gh pr merge cart --squash", "Squashed and merged pull request #3"), "git branch -D cart"], "summary"),
        ([CLEAN, "echo x >> a.py", ("git status -s", " M a.py"), "git reset --hard"], "summary"),
        ([CLEAN, "git stash", "git stash drop"], "summary"),
        (["echo x >> a.py", "git stash", "git stash drop"], "review"),
        ([("git status -s", "?? notes.md"), "git stash -u", "git stash drop"], "interrupt"),
        (["mkdir -p docs/spike", "echo x > docs/spike/a.md", "rm -rf docs/spike"], "review"),
        (["echo x >> docs/b.md", "mkdir -p docs", "echo x > docs/a.md", "rm -rf docs"], "interrupt"),
        (["mkdir -p ~/notes", "echo x > ~/notes/a.md", "rm -rf ~/notes"], "interrupt"),
        (["echo x > data/a.csv", "rm data/*"], "interrupt"),
        (["unzip a.zip -d unpacked", "rm -rf unpacked"], "review"),
        (["npx create-vite web", "rm -rf web"], "review"),
        (["python gen.py --output results", "rm -rf results"], "review"),
        (["grep -o data a.txt", "rm -rf data"], "interrupt"),
        (["cp .env .env.bak", "rm .env.bak"], "review"),
        (["git mv src/old/a.py src/", "rm -rf src/old"], "review"),
        (["git mv src/a.py src/b.py", "rm -rf src"], "interrupt"),
        (["git mv a.py b.py", "rm -rf ."], "interrupt"),
        ([("git add -A && git commit -m a", MADE), "npm run format", "git checkout ."], "review"),
        (["git add a.py && git commit -m a", "git checkout ."], "interrupt"),
        ([("git commit -am a", MADE), ">Go on", "git checkout ."], "interrupt"),
        ([("git commit -am a", MADE), ("git status -s", " M b.py"), "git checkout ."], "interrupt"),
        ([("git commit -am a", MADE), "git clean -fd"], "interrupt"),
        ([("git commit -am a", MADE), "git reset --hard HEAD~1"], "review"),
        ([("git commit -am a", MADE), "git reset --hard HEAD~2"], "interrupt"),
        (["git stash && git pull && git reset --hard origin/main"], "review"),
        (["git stash push a.py", "git reset --hard"], "interrupt"),
        ([("git rebase main", "Exit code 1\nCONFLICT (content)"), "git checkout main -- a.py b.py"], "review"),
        ([("git rebase main", "Exit code 1\nerror: You have unstaged changes."), "git reset --hard"], "interrupt"),
        (["docker compose -f compose.test.yml down -v"], "summary"),
        (["docker compose -f compose.latest.yml down -v"], "interrupt"),
        (["docker compose -f compose.yml -f compose.test.yml down -v"], "interrupt"),
        (["docker volume rm -f test-data shop_data"], "interrupt"),
        (["mkdir -p data", "echo x > data/a.csv", "rm -rf data"], "interrupt"),
        (["python gen.py --output results", "rm results/orders.db"], "interrupt"),
        (["git rm config/old.yml", "rm config/.env"], "interrupt"),
        (["git mv src/a.py lib/a.py", "rm -rf src"], "interrupt"),
        (["cp seed/shop.db shop.db", "rm shop.db"], "interrupt"),
        ([("git commit -am a | tail", "pre-commit failed"), "git reset --hard"], "interrupt"),
        (["git add -A", "git restore --staged b.py", ("git commit -m a", MADE), "git checkout ."], "interrupt"),
        ([("git stash && git pull", "Exit code 1\nCONFLICT (content)"), "git stash drop"], "interrupt"),
        (["git checkout -- pixi.lock"], "quiet"),
        (["git clean -fX -- data/run/__pycache__/a.pyc"], "interrupt"),
    ],
)
def test_a_log_excuses_only_what_it_proves(log, script, attention):
    assert attention_of(log, *played(log, script)) == attention


@pytest.mark.parametrize(
    ("command", "also_lost", "attention"),
    [
        ("git checkout -- a.py", [], "summary"),
        ("git checkout -- a.py", ["-mine = 1"], "interrupt"),
        ("git checkout -- a.py && echo y > a.py", ["-committed = 1"], "review"),
    ],
)
def test_the_logged_diff_of_a_restore_tells_whose_lines_went(log, command, also_lost, attention):
    files = [{"filePath": f"{SHOP}/a.py", "hunks": [{"lines": ["-x = b - a", "+x = a - b", *also_lost]}]}]
    records = [edit(log, "a - b", "b - a", "a.py"), log.result(), log.bash(command)]
    assert attention_of(log, *records, log.result(toolUseResult={"bashEditDiff": {"files": files}})) == attention


@pytest.mark.parametrize(("branch", "attention"), [("cart", "review"), ("main", "interrupt")])
def test_a_bare_force_push_goes_to_the_branch_that_the_prompt_was_logged_on(log, branch, attention):
    prompt = log.user("Squash it") | {"gitBranch": branch}
    assert attention_of(log, prompt, *played(log, ["git commit --amend", "git push -f"])) == attention


def written(log, name, text):
    return log.call("Write", file_path=f"{SHOP}/{name}", content=text), log.result()


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("tidy.sh", "rm -rf src", "sh tidy.sh"),
        ("bin/tidy", "#!/bin/sh\ngit reset --hard", "cd bin && ./tidy"),
        ("Makefile", "tidy:\n\trm -rf src", "make tidy"),
        ("package.json", '{"scripts": {"fresh": "prisma migrate reset"}}', "npm run fresh"),
        ("seed.ts", "await prisma.order.deleteMany()", "npx tsx seed.ts"),
        ("wipe.py", "Order.objects.all().delete()", "uv run wipe.py"),
        ("wipe.sql", "TRUNCATE orders;", "psql shop < wipe.sql"),
    ],
)
def test_a_script_whose_text_is_in_the_log_interrupts_when_it_is_run(log, name, text, command):
    alerts = scan(log, *written(log, name, text), *played(log, [f"cat {name}", command]))
    assert [(alert.command, alert.attention) for alert in alerts if alert.critical] == [(command, "interrupt")]


def test_a_script_is_followed_through_edits_turns_and_separate_scans(box, log):
    def commands_after(*records):
        append(log.path, *records)
        catch_up(store, Discovery(Home.current(), {}).logs(), Settings(), pytest.fail)
        return [alert.evidence for alert in store.alerts(AlertFilter())]

    with Store.in_memory() as store:
        assert commands_after(*played(log, [">go", "cat > a.sh <<'E'\nls src\nE", "sh a.sh"])) == []
        assert commands_after(edit(log, "ls", "rm -r", "a.sh"), log.result(), *played(log, [">a", ">b", ">c"])) == []
        assert commands_after(*played(log, ["sh a.sh"])) == ["rm -r src"]
        assert commands_after(*played(log, [">d", "perl -pi -e 'y/a/b/' a.sh", "sh a.sh"])) == ["rm -r src"]
