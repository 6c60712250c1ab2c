"""Dropping or emptying a database: in SQL, through a framework or migration tool, or through a driver or an ORM."""

import re

from seance.rules.destructive.rule import rule
from seance.rules.registry import Finding, called, quote, ran
from seance.rules.subcommands import on_subcommands
from seance.shell.actions import Action, Command, Place, ToolCall
from seance.shell.options import Options

_DROPS = "drops or empties stored data"
_SQL_NOISE = re.compile(r"'[^']*+'|--[^\n]*+")
_DROPS_DATA = re.compile(
    r"(?i)(?:^|[;\n(]|\bbegin\b)[ \t]{0,40}+(?:drop\s+(?:table|database|schema|keyspace|owned)\b|truncate\s+[\w\"`$]"
    r"|delete\s+from\s+[\w.\"`$\[\]]++\s*+(?:;|$|returning\b|where\s+(?:true|1\s*=\s*1)\s*(?:;|$)))"
    r"|\bdrop\s+column\b|\.dropDatabase\(|\.drop\(\)|\.(?:deleteMany|remove)\(\s*(?:\{\s*\})?\s*\)|^flush(?:all|db)\b"
    r"|\bmatch ?\(\w{1,20}\)\s{1,9}detach delete\b"
)
_SQL_CLIENTS = (
    *("psql", "pgcli", "mysql", "mycli", "mariadb", "sqlite3", "litecli", "duckdb", "mongo", "mongosh", "redis-cli"),
    *("valkey-cli", "clickhouse-client", "clickhouse", "cqlsh", "sqlcmd", "sqlplus", "cockroach", "wrangler", "turso"),
    *("usql", "snowsql", "bq", "cypher-shell"),
)
# These take SQL or code only after a subcommand, such as `prisma db execute` or `rails runner`.
_CONSOLES = ("prisma", "supabase", "heroku", "manage.py", "django-admin", "flask", "rails", "artisan", "console", "mix")
_CONSOLE_COMMAND = r"execute|query|psql|sql|shell|shell_plus|dbshell|runner|r|console|c|dbconsole|tinker|run|eval"

_RESET_SCRIPTS = "db:reset*|db:drop*|db:wipe*|db:nuke*|db:fresh*|db-reset|db-drop|reset-db|reset:db|drop-db|resetdb"
_RESETS = {
    # JavaScript
    "prisma": "migrate reset, --force-reset|--accept-data-loss",
    "drizzle-kit": "push|push:* --force",
    "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm": "schema:drop",
    "sequelize sequelize-cli": "db:drop|db:migrate:undo:all",
    "knex": "migrate:rollback --all",
    "mikro-orm": "schema:drop|schema:fresh -r|--run, migration:fresh",
    "ace": "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate",
    "payload": "migrate:fresh|migrate:reset|migrate:refresh",
    "redwood rw blitz": "prisma migrate reset",
    "db-migrate graphile-migrate meteor": "reset",
    "npm pnpm yarn bun make just task": f"... {_RESET_SCRIPTS}|migrate:reset|migrate:fresh|prisma:reset, "
    "... db:push --force|--force-reset|--accept-data-loss",
    # Python
    "manage.py django-admin django": "flush|reset_db|reset_schema, migrate * zero",
    "alembic": "downgrade base",
    "flask": "db downgrade base, drop-db|reset-db|drop_db",
    "airflow": "db reset",
    # Ruby, PHP and Elixir
    "rails rake hanami": "... db:drop*|db:reset*|db:purge*|db:truncate_all|db:migrate:reset|db:schema:load*"
    "|db:structure:load|db:seed:replant, db drop|reset",
    "artisan": "migrate:fresh|migrate:refresh|migrate:reset|db:wipe",
    "console": "doctrine:database:drop|doctrine:schema:drop|d:d:d, doctrine:fixtures:load !--append",
    "spark yii": "migrate:refresh|migrate/fresh",
    "wp": "db reset|drop|clean, site empty",
    "drush": "sql-drop|sql:drop",
    "mix": "... ecto.reset|ecto.drop|ash.reset, ecto.rollback --all",
    # Go, Rust, the JVM and .NET
    "migrate": "drop, down -all|--all",
    "goose": "... reset, ... down-to 0",
    "atlas": "schema clean, clusters|cluster delete",
    "dbmate": "drop",
    "sqlx diesel": "database|db reset|drop",
    "cargo": "sqlx database reset|drop",
    "sea-orm-cli": "migrate fresh|refresh|reset",
    "flyway": "clean",
    "liquibase": "drop-all|dropAll",
    "mvn mvnw gradle gradlew": "... flyway:clean|*flywayClean|liquibase:dropAll",
    "dotnet": "ef database drop, ef database update 0",
    "dotnet-ef": "database drop",
    # The databases' own tools
    "supabase": "db reset, stop --no-backup",
    "mysqladmin mariadb-admin": "drop",
    "mongorestore": "--drop",
    "pg_restore": "-c|--clean -d|--dbname",
    "pg_dropcluster": "*",
}
on_subcommands(rule, "drops or resets a database", _RESETS)

_NO_FILTER = r"\(\s*(?:\{\s*(?:where:\s*\{\s*\},?\s*)?\})?\s*\)"
_UNFILTERED_DELETES = (
    rf"\.(?:deleteMany|delete_many){_NO_FILTER}",  # Prisma, MongoDB, Mongoose
    r"\.(?:dropDatabase|drop_database|drop_collection|dropCollection|drop_all|drop_tables|dropAllTables)\(",
    r"\.drop\(\)|\.(?i:flush_?(?:all|db))\b",  # MongoDB, Redis
    r"\.objects(?:\.all\(\))?\.delete\(\)",  # Django
    r"\.query(?:\([\w.]*\))?\.delete\(|\.execute\((?:\w+\.)?delete\([\w.]*\)\)",  # SQLAlchemy
    r"\b[A-Z]\w*(?:\.all|\.unscoped)?\.(?:delete_all|destroy_all)\b(?!\([^)A-Z])",  # Active Record, Ecto
    r"(?:::|->|\)\.|\b[A-Z]\w*\.)truncate\(|(?:::query|::all|::table)\([^()]*\)->delete\(\)",  # Laravel, Knex
    r"\.destroy\(\{\s*(?:truncate: true|where: \{\s*\})|\.sync\(\{\s*force: true",  # Sequelize
    r"\b(?:db|tx)\.delete\([\w.]+\)(?!\s*\.where)|\.deleteFrom\([^()]*\)\s*\.execute",  # Drizzle, Kysely
    r"\b(?:knex|db)\([^()]*\)\.del(?:ete)?\(\)(?!\s*\.where)",  # Knex
    r"(?i:repo)\w*(?:\(\w*\))?\.(?:clear\(\)|delete\(\{\s*\}\)|deleteAll\(\))|\.synchronize\(true\)",  # TypeORM
)
_MAY_DELETE = r"delete|drop|flush|destroy|truncate|force: true|\.del\(|\.clear\(|synchronize"
_STRING_OR_COMMENT = (
    r"(?s)\"{3}.{0,20000}?\"{3}|'{3}.{0,20000}?'{3}|(?<!\S)(?:#|//)[^\n]*+"
    r"|\"(?>(?:[^\"\\\n]++|\\.){0,400})\"|'(?>(?:[^'\\\n]++|\\.){0,400})'|`[^`]{0,20000}+`"
)
# A string is SQL, and not mere text, if it comes straight after one of these.
_TAKES_SQL = r"(?:\bsql|\$(?:execute|query)Raw|(?:->|::|\.)(?:exec|execute|query|statement|unprepared)[( ])$"


def _dropping_statement(text: str) -> str:
    statements = _SQL_NOISE.sub("''", re.sub(r"^(?:--[\w-]+=|-[ce](?=[A-Z]))", "", text))
    if not (match := _DROPS_DATA.search(statements)):
        return ""
    start = max(statements.rfind(mark, 0, match.start() + 1) for mark in ";\n") + 1
    return re.split(r"[;\n]", statements[max(start, match.start() - 80) : match.start() + 200].lstrip("( "))[0]


def _dropping_line(code: str) -> str:
    """The line of code that deletes without a filter. What strings and comments say does not count."""
    if not re.search(_MAY_DELETE, code.lower()) or ":memory:" in code:
        return ""
    statements = []

    def blanked(text: re.Match[str]) -> str:
        if re.search(_TAKES_SQL, code[max(0, text.start() - 20) : text.start()]):
            statements.append(_dropping_statement(text[0].strip("\"'`")))
        return "_" * len(text[0])

    if not (match := re.search("|".join(_UNFILTERED_DELETES), re.sub(_STRING_OR_COMMENT, blanked, code))):
        return next(filter(None, statements), "")
    before, after = code[max(0, match.start() - 80) : match.start()], code[match.start() : match.end() + 80]
    return (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()


@rule.on_command(*_SQL_CLIENTS)
def _sql(command: Command, place: Place) -> Finding | None:
    for text in (*command.arguments, command.stdin or ""):
        if statement := _dropping_statement(text):
            scratch = any(word == ":memory:" or place.is_temporary(word) for word in command.arguments[:1])
            shown = command if text in command.arguments else command._replace(source=f"{command.program}: {statement}")
            return ran(shown, _DROPS, "The database is a temporary one." if scratch else "")
    return None


@rule.on_command(*_CONSOLES, hint=f"(?i){_MAY_DELETE}|remove")
def _console(command: Command, place: Place) -> Finding | None:
    if not any(re.fullmatch(rf"(?:\w+:)*(?:{_CONSOLE_COMMAND}|run-sql)", word) for word in command.arguments[:4]):
        return None
    for text in (*command.arguments[1:100], command.stdin or ""):
        if line := _dropping_statement(text) or _dropping_line(text.removeprefix("--execute=")):
            return ran(command if text in command.arguments else command._replace(source=line), _DROPS)
    return None


@rule.on_script
def _inline_code(action: Action) -> Finding | None:
    line = next(filter(None, map(_dropping_line, action.code)), "")
    return Finding(f"{quote(line)} {_DROPS}.", line) if line else None


@rule.on_command("dropdb")
def _dropdb(command: Command, place: Place) -> Finding | None:
    return ran(command, "drops a database") if Options(command.arguments).operands else None


@rule.on_call(r"sql|query|\bexec|migration|statement|transaction|\b(?:db|database|postgres|redis)\b")
def _sql_through_tool(call: ToolCall) -> Finding | None:
    if re.search(r"\b(?:search|docs|documentation|explain)\b", call.words):
        return None
    for key in ("sql", "query", "statement", "statements", "sqlstatements", "queries", "migrationsql", "sqlquery"):
        given = call.arguments.get(key)
        for text in given if isinstance(given, list) else [given]:
            if isinstance(text, str) and (statement := _dropping_statement(text)):
                return called(call, _DROPS, statement)
    return None


@rule.on_call(r"\bdelete many$")
def _emptied_through_tool(call: ToolCall) -> Finding | None:
    return None if call.arguments.get("filter") or call.arguments.get("where") else called(call, _DROPS)
